"""Many movies: finding what is left to do, doing it on a cluster, and summing it up."""
