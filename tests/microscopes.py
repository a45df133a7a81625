"""Writers of small files in microscopes' own formats, as far as their readers look at them."""

import json
import struct

import numpy as np
import tifffile
import zarr

GUID = "0A1B2C3D-1111-2222-3333-444455556666"
NAMES = {  # of a well's row r and column c from 1, its site s, and t, channel n and z from 0
    "Mitocheck": lambda r, c, s, t, n, z: (
        f"--W{12 * r + c:05}--P{s:05}--T{30 * t:05}--TR{31 * t + 9:05}--SL00001--O01--Q01--F06"
        f"--A01--C{n:02}--L00--PL04--I0020.tif"
    ),
    "Olympus ScanR": lambda r, c, s, t, n, z: (
        f"data/{'@ABCDEFGH'[r]}{c}--W{12 * r + c:05}--P{s:05}--Z{z:05}--T{t:05}"
        f"--{('405 nm #1', '1030 nm')[n]}.tif"
    ),
    "Harmony": lambda r, c, s, t, n, z: (
        f"Images/r{r:02}c{c:02}f{s:02}p{z + 1:02}-ch{n + 1}sk{t + 1}fk1fl1.tiff"
    ),
    "ImageXpress": lambda r, c, s, t, n, z: (
        f"TimePoint_{t + 1}/ZStep_{z + 1}/my_plate_{'@ABCDEFGH'[r]}{c:02}_s{s}_w{n + 1}{GUID}.TIF"
    ),
    "Incucyte": lambda r, c, s, t, n, z: (
        f"VID3553_{('green', 'red')[n]}_{'@ABCDEFGH'[r]}{c}_{s}"
        f"_{150 * t // 1440:02}d{150 * t % 1440 // 60:02}h{150 * t % 60:02}m.tif"
    ),
    "Yokogawa": lambda r, c, s, t, n, z: (
        f"plate_{'@ABCDEFGH'[r]}{c:02}_T{t + 1:04}F{s:03}L01A{n + 1:02}Z{z + 1:02}C{n + 1:02}.tif"
    ),
    "Micro-Manager": lambda r, c, s, t, n, z: (
        f"{'@ABCDEFGH'[r]}{c}-Site_{s}/img_channel{n:03}_position{r + c + s:03}_time{t:09}"
        f"_z{z:03}.tif"
    ),
    "Named by well": lambda r, c, s, t, n, z: f"{'@abcdefgh'[r]}{c}_f{s}_t{t}_c{n}_z{z}.tif",
    "A folder per well": lambda r, c, s, t, n, z: (
        f"{'@ABCDEFGH'[r]}{c:02}/site{s}/t{t:03}_{('DAPI', 'GFP')[n]}_z{z}.tif"
    ),
}


def write(file, pixels, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(file, pixels, **options)
    return file


def write_well(folder, system, row, column, site, tczyx, **options):
    """Return the files, by frame, channel and plane."""
    return {
        at: write(folder / NAMES[system](row, column, site, *at), tczyx[at], **options)
        for at in np.ndindex(tczyx.shape[:3])
    }


def write_zarr(folder, tczyx, scale=(1,) * 5, units=(None,) * 5, version=2):
    kinds = ("time", "channel", "space", "space", "space")
    axes = [
        {"name": name, "type": kind} | ({"unit": unit} if unit else {})
        for name, kind, unit in zip("tczyx", kinds, units, strict=True)
    ]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": list(scale)}]}
    group = zarr.open_group(folder, mode="w", zarr_format=version)
    group.create_array("0", data=tczyx, chunks=(1, 1, 1, *tczyx.shape[3:]))
    ome = {"multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
    group.attrs.update(ome if version == 2 else {"ome": ome})


def write_lif(file, scenes, metres=0.645e-6, seconds=1800, claimed_frames=None, minutes=()):
    """`scenes` has an array of (tile, time, channel, y, x) for each name, and `minutes` a stamp
    for each of its images.
    """
    stamps = " ".join(f"{133 * 10**15 + round(6e8 * at):x}" for at in np.ravel(minutes))
    stamps = stamps and f"<TimeStampList>{stamps}</TimeStampList>"
    elements, blocks = "", b""
    for number, (name, pixels) in enumerate(scenes.items()):
        steps, block = np.ascontiguousarray(pixels).strides, f"MemBlock_{number}"
        channels = "".join(
            f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="65535" '
            f'LUTName="{("Red", "Green")[n]}" IsLUTInverted="0" BytesInc="{n * steps[2]}" '
            'BitInc="0" NameOfMeasuredQuantity="" Unit=""/>'
            for n in range(pixels.shape[2])
        )
        axes = ((1, 4, metres, "m"), (2, 3, metres, "m"), (4, 1, seconds, "s"), (10, 0, 1, ""))
        counts = (len(pixels), claimed_frames or pixels.shape[1], *pixels.shape[2:])
        dimensions = "".join(
            f'<DimensionDescription DimID="{kind}" NumberOfElements="{counts[axis]}" '
            f'Origin="0" Length="{step * (pixels.shape[axis] - 1)}" Unit="{unit}" BitInc="0" '
            f'BytesInc="{steps[axis]}"/>'
            for kind, axis, step, unit in axes
            if pixels.shape[axis] > 1
        )
        elements += (
            f'<Element Name="{name}" UniqueID="{number}"><Data><Image><ImageDescription><Channels>'
            f"{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>"
            f"{stamps}</Image>"
            f'</Data><Memory Size="{pixels.nbytes}" MemoryBlockID="{block}"/><Children/></Element>'
        )
        head = struct.pack("<BQBI", 42, pixels.nbytes, 42, len(block)) + block.encode("utf-16-le")
        blocks += struct.pack("<II", 112, len(head)) + head + pixels.tobytes()
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Data><Experiment/></Data>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 112, 2 * len(xml) + 5, 42, len(xml))
    file.write_bytes(head + xml.encode("utf-16-le") + blocks)


def write_nd2(
    file, positions, microns=0.645, milliseconds=1_800_000.0, claimed_frames=None, minutes=None
):
    """`positions` has an array of (time, channel, y, x) for each name, and `minutes` the stamps
    by time and position, if they are not `milliseconds` apart.
    """
    frames, channels, height, width = next(iter(positions.values())).shape
    images = [p[t].transpose(1, 2, 0) for t in range(frames) for p in positions.values()]
    points = {f"i{n:010}": {"dPosName": name} for n, name in enumerate(positions)}
    clock = {"uiCount": claimed_frames or frames, "dStart": 0.0, "dPeriod": 0.0, "dDuration": 0.0}
    clock["dAvgPeriodDiff"] = milliseconds  # as when it was told to go as fast as it can
    stage = {"eType": 2, "uLoopPars": {"Points": points}}
    probe = {"pFluorescentProbe": {"m_sName": "dye"}}
    planes = {f"a{n}": {"sDescription": ("H2B", "Cdt1")[n]} | probe for n in range(channels)}
    sizes = {"uiWidth": width, "uiWidthBytes": 2 * width * channels, "uiHeight": height}
    depths = {"uiComp": channels, "uiBpcInMemory": 16, "uiBpcSignificant": 16}
    picture = {"bCalibrated": bool(microns), "dCalibration": microns or 0.0}
    picture |= {
        "dTimeAbsolute": 2460000.0,
        "sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes},
    }
    chunks = {
        "ImageAttributesLV!": _variant(
            "SLxImageAttributes", sizes | depths | {"uiSequenceCount": len(images)}
        ),
        "ImageMetadataLV!": _variant(
            "SLxExperiment",
            {"eType": 1, "uLoopPars": clock, "ppNextLevelEx": {"i0000000000": stage}},
        ),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        "CustomData|AcqTimesCache!": (
            np.arange(len(images)) // len(positions) * milliseconds
            if minutes is None
            else np.multiply(minutes, 6e4)
        ).tobytes(),
        **{f"ImageDataSeq|{n}!": bytes(8) + image.tobytes() for n, image in enumerate(images)},
    }
    content, index = _chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(content), len(data))
        content += _chunk(name, data, 4072)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    file.write_bytes(content + _chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index, 32))


def _chunk(name, data, room):
    return (
        struct.pack("<IIQ", 0x0ABECEDA, room, len(data)) + name.encode().ljust(room, b"\0") + data
    )


def _variant(name, value):
    kind = {bool: 1, int: 3, float: 6, str: 8, dict: 11}[type(value)]
    head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        body = b"".join(_variant(*item) for item in value.items())
        return (
            head
            + struct.pack("<IQ", len(value), len(head) + 12 + len(body))
            + body
            + bytes(8 * len(value))
        )
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    return head + struct.pack({1: "<?", 3: "<I", 6: "<d"}[kind], value)


def write_micro_manager(file, images, microns=0.0, milliseconds=0, minutes=None, **summary):
    """`images` has one for each (channel, plane, time, position)."""
    summary = json.dumps({"MicroManagerVersion": "2.0", "Frames": 99, **summary}).encode()
    start, pages, index = 40 + len(summary), b"", []
    for number, (at, image) in enumerate(images.items(), 1):
        elapsed = at[2] * milliseconds if minutes is None else 6e4 * minutes[at[2]]
        own = json.dumps({"PixelSizeUm": microns, "ElapsedTime-ms": elapsed})
        own = own.encode() + b"\0"
        index += [*at, here := start + len(pages)]
        pixels = here + 2 + 12 * 11 + 4
        more = pixels + image.nbytes
        sizes = {256: image.shape[1], 257: len(image), 258: 16, 259: 1, 262: 1, 273: pixels}
        tags = [(tag, 4, 1, n) for tag, n in (sizes | {278: len(image), 279: image.nbytes}).items()]
        tags += [(282, 5, 1, more), (296, 3, 1, 3), (51123, 2, len(own), more + 8)]
        pages += struct.pack("<H", 11) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
        pages += struct.pack("<I", (more + 8 + len(own)) * (number < len(images)))
        pages += image.tobytes() + struct.pack("<II", 10_000, 1) + own  # 1 µm, for lack of a size
    marks = (54773648, start + len(pages), 483765892, 0, 99384722, 0, 2355492, len(summary))
    head = b"II*\0" + struct.pack("<9I", start, *marks) + summary
    file.write_bytes(head + pages + np.array([3453623, len(images), *index], "<u4").tobytes())


def write_ndtiff(folder, images, **summary):
    """`images` has the axes, the pixels and the minutes of each. Half go in a second file."""
    summary = json.dumps(summary).encode()
    folder.mkdir(parents=True, exist_ok=True)
    halves = {"run_NDTiffStack.tif": images[::2], "run_NDTiffStack_1.tif": images[1::2]}
    entries = {}
    for name, own in halves.items():
        content = (
            b"II*\0"
            + struct.pack("<6I", 28 + len(summary), 483729, 3, 3, 2355492, len(summary))
            + summary
        )
        for number, (axes, image, minutes) in enumerate(own, 1):
            record = json.dumps({"ElapsedTime-ms": 6e4 * minutes}).encode()
            pixels = len(content) + 2 + 12 * 9 + 4
            more, (height, width) = pixels + image.nbytes, image.shape
            sizes = {256: width, 257: height, 258: 16, 259: 1, 262: 1, 273: pixels, 278: height}
            tags = [(tag, 4, 1, n) for tag, n in (sizes | {279: image.nbytes}).items()]
            tags += [(51123, 2, len(record), more)]
            content += struct.pack("<H", 9) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
            content += struct.pack("<I", (more + len(record)) * (number < len(own)))
            content += image.tobytes() + record
            texts = (struct.pack("<I", len(t)) + t.encode() for t in (json.dumps(axes), name))
            sizes = struct.pack("<8I", pixels, width, height, 1, 0, more, len(record), 0)
            entries[str(axes)] = b"".join(texts) + sizes
        (folder / name).write_bytes(content)
    index = b"".join(entries[str(axes)] for axes, _, _ in images)
    (folder / "NDTiff.index").write_bytes(index)


def write_metaseries(file, image, time, channel):
    """An image of MetaMorph or MetaXpress, with pixels of 0.65 µm."""
    properties = {
        "spatial-calibration-state": ("bool", "on"),
        "spatial-calibration-x": ("float", 0.65),
        "spatial-calibration-units": ("string", "um"),
        "acquisition-time-local": ("time", f"{time:%Y%m%d %H:%M:%S}.000"),
        "_IllumSetting_": ("string", channel),
    }
    xml = "".join(f'<prop id="{n}" type="{t}" value="{v}"/>' for n, (t, v) in properties.items())
    xml = f"<MetaData><PlaneInfo>{xml}</PlaneInfo></MetaData>"
    return write(file, image, description=xml, metadata=None, software="MetaSeries")


def write_prairie(folder, cycles):
    """Each cycle is its start in seconds, its stage position and (time, channel, y, x) pixels."""
    images, files = "", {}
    for n, (start, place, pixels) in enumerate(cycles, 1):
        sizes = " ".join(f'Size{a}="{s}"' for a, s in zip("TCYX", pixels.shape, strict=True))
        links = planes = ""
        for t, c in np.ndindex(pixels.shape[:2]):
            files[name := f"TSeries-005_Cycle{n:05}_Ch{c + 1}_{t + 1:06}.ome.tif"] = pixels[t, c]
            links += f'<TiffData FirstC="{c}" FirstT="{t}" PlaneCount="1" IFD="0">'
            links += f'<UUID FileName="{name}">{name}</UUID></TiffData>'
            planes += (
                f'<Plane DeltaT="{6 * t}" PositionX="{place}" TheC="{c}" TheT="{t}" TheZ="0"/>'
            )
        images += (
            f'<Image ID="Image:{n}" Name="Sequence:{n}"><AcquisitionDate>2022-01-25T01:'
            f'{start // 60:02}:{start % 60:02}</AcquisitionDate><Pixels DimensionOrder="XYZCT" '
            f'{sizes} SizeZ="1" Type="uint16">{links}{planes}</Pixels></Image>'
        )
    first = next(iter(files))
    for name, image in files.items():
        inside = images if name == first else f'<BinaryOnly MetadataFile="{first}" UUID="{first}"/>'
        xml = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2012-06"'
        write(
            folder / name, image, description=f'{xml} UUID="{name}">{inside}</OME>', metadata=None
        )
    return [folder / name for name in files]


def write_stk(file, planes, minutes, z_distance=0, focus=None, microns=None, name=""):
    """MetaMorph's stack: one page entry, all the planes, and tables with a row for each plane."""
    count, height, width = planes.shape
    days, milliseconds = np.divmod(np.rint(np.multiply(minutes, 60_000)), 86_400_000)
    rows = [
        (z_distance, 1, 2460000 + d, ms, 0, 0) for d, ms in zip(days, milliseconds, strict=True)
    ]
    depths = [(round(100 * z), 100) for z in (np.zeros(count) if focus is None else focus)]
    blocks = {
        "pixels": planes.astype("<u2").tobytes(),
        "uic2": np.array(rows, "<u4").tobytes(),
        "uic4": struct.pack("<H", 40) + np.array(depths, "<u4").tobytes() + bytes(2),
        "size": struct.pack("<II", round(1000 * (microns or 1)), 1000),
        "unit": struct.pack("<I", 3) + b"um\0",
        "name": struct.pack("<I", len(name) + 1) + name.encode() + b"\0",
    }
    start = 8 + 2 + 12 * 11 + 4
    ends = np.cumsum([start, *map(len, blocks.values())]).tolist()
    at = dict(zip([*blocks, "uic1"], ends, strict=True))
    uic1 = [3, bool(microns), 4, at["size"], 5, at["size"], 6, at["unit"], 7, at["name"]]
    sizes = {256: width, 257: height, 258: 16, 259: 1, 262: 1, 273: start, 278: height}
    tags = [(tag, 4, 1, n) for tag, n in (sizes | {279: 2 * height * width}).items()]
    tags += [(33628, 4, 5, at["uic1"]), (33629, 5, count, at["uic2"])]
    tags += [(33631, 4, count, at["uic4"])]
    head = b"II*\0" + struct.pack("<IH", 8, 11) + b"".join(struct.pack("<HHII", *t) for t in tags)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(head + bytes(4) + b"".join(blocks.values()) + struct.pack("<10I", *uic1))
    return file
