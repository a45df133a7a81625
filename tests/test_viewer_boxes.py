"""The particle and sparse methods in the dock, under real mouse events."""

import numpy as np
import pytest

import cdbn_tracker

from stories import WALK, off_the_walk, same_tables


@pytest.fixture
def drawing(user, video):
    def drawing(method, **placement):
        user.viewer.add_image(video, name="video", **placement)
        user.wait()
        assert not user.dock.draw.isVisible()
        user.dock.options.method.value = method
        user.dock.options.method.native.activated.emit(0)
        user.wait()
        user.press(user.dock.draw)

    return drawing


@pytest.mark.parametrize(
    ("method", "placement"),
    [("particle", {}), ("sparse", {"scale": (1, 0.5, 0.5), "translate": (0, 9, 5)})],
)
def test_draw_a_box_and_export(user, drawing, export, video, method, placement):
    drawing(method, **placement)
    assert not user.dock.track_all.isVisible()
    user.drag((0, 29.5, 15.5), (0, 50.5, 44.5))
    saved = export()
    assert off_the_walk(saved) < 4
    np.testing.assert_array_equal(
        user.tracks[0].data, saved.tracks[["track_id", "frame", "y", "x"]]
    )
    assert "box to follow" not in user.viewer.layers
    (start,) = saved.run["clicks"]
    box = [start[name] for name in ("frame", "y", "x", "height", "width")]
    np.testing.assert_allclose(box, (0, 40, 30, 21, 29), atol=1)
    same_tables(
        saved,
        cdbn_tracker.track(
            video, boxes=[box], settings=cdbn_tracker.Settings(**saved.run["settings"])
        ),
    )


def test_the_confidence_map_is_a_layer_on_request(user, drawing):
    drawing("sparse")
    user.drag((0, 29.5, 15.5), (0, 50.5, 44.5))
    user.dock.maps.value = True
    image = user.viewer.layers["confidence of video"].data[5]
    np.testing.assert_allclose(np.unravel_index(np.nanargmax(image), image.shape), WALK[5], atol=5)
    assert np.isnan(image[90, 120])
    assert len(user.dock.image.choices) == 1
    user.dock.maps.value = False
    assert "confidence of video" not in user.viewer.layers


def test_a_box_that_is_too_small_or_given_up(user, drawing):
    drawing("sparse")
    user.drag((0, 30, 16), (0, 50, 18))
    assert "at least 4 px" in user.status
    user.press(user.dock.draw)
    user.press(user.dock.draw)
    assert [layer.name for layer in user.viewer.layers] == ["video"]
    user.press(user.dock.draw)
    user.viewer.layers.remove("box to follow")
    assert not user.dock.draw.isChecked()
