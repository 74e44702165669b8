"""A map as any program saves it puts its density in the same place, cropped and binned."""

import bz2
import gzip
import struct
import tracemalloc

import gemmi
import numpy as np
import pytest

from foldlink.core.contour import contour_level
from foldlink.core.em_map import EmMap
from foldlink.core.errors import InputError, LimitError
from foldlink.formats.em_maps import cropping
from foldlink.formats.em_maps.reader import MapFile, load_em_map
from foldlink.formats.files import InputFile
from foldlink.formats.mrc import write_em_map
from tests.map_cases import ball, mrc_bytes, positions

SHAPE, STARTS, ORIGIN = (45, 50, 55), (-20, 5, 31), (-40, 10, 62)
CENTRE = np.array([3.3, 57.9, 121.4])
DENSITY = ball(positions(SHAPE, origin=ORIGIN), CENTRE, 14)


def taken(content):
    return MapFile.of(InputFile("a.map", content))


def places_of(em_map):
    return positions(em_map.values.shape, em_map.spacing, em_map.origin)


def centre_of(em_map):
    weights = em_map.values - np.median(em_map.values)
    return np.tensordot(weights, places_of(em_map), 3) / weights.sum()


def box_of(em_map):
    return places_of(em_map)[0, 0, 0], places_of(em_map)[-1, -1, -1]


@pytest.mark.parametrize(
    ("scale", "saved"),
    [
        (1, {"origin": ORIGIN}),
        (1, {"starts": STARTS}),
        (1, {"starts": STARTS, "origin": ORIGIN}),
        (1, {"starts": STARTS, "origin": (7, 7, 7), "signature": bytes(4)}),
        (1, {"starts": STARTS, "axes": (3, 1, 2)}),
        (1, {"origin": ORIGIN, "axes": (2, 3, 1), "order": ">"}),
        (1, {"origin": ORIGIN, "axes": (2, 1, 3), "extension": b"x" * 83, "angles": (0, 0, 0)}),
        (1, {"origin": ORIGIN, "mode": 12}),
        (-120, {"origin": ORIGIN, "mode": 0}),
        (250, {"origin": ORIGIN, "mode": 0, "value_type": "u1"}),
        (-30_000, {"origin": ORIGIN, "mode": 1, "order": ">"}),
        (60_000, {"origin": ORIGIN, "mode": 6}),
        (15, {"origin": ORIGIN, "mode": 101}),
    ],
)
def test_every_way_of_saving_a_map_gives_the_same_density(scale, saved):
    solvent = min(scale, 0)  # Signed types get a negative one.
    values = DENSITY if scale == 1 else np.rint(solvent + abs(scale) * DENSITY)

    em_map = taken(mrc_bytes(values, **saved)).read(9)

    assert em_map.spacing == 3
    expected = ball(places_of(em_map), CENTRE, 14)
    assert np.abs((em_map.values - solvent) / abs(scale) - expected).max() < 0.04
    assert centre_of(em_map) == pytest.approx(CENTRE, abs=0.05)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_a_compressed_map_is_read_whatever_its_name(compress, tmp_path):
    content = mrc_bytes(DENSITY.round(2), origin=ORIGIN)
    (tmp_path / "emd.map").write_bytes(compress(content))

    assert (load_em_map(tmp_path / "emd.map", 9).values == taken(content).read(9).values).all()


@pytest.mark.parametrize(("resolution", "spacing"), [(4, 2.5), (8, 2.5), (20, 6.67)])
def test_uneven_voxels_become_cubes_no_finer_than_the_files(resolution, spacing):
    voxel, origin = (1.7, 2.5, 2.1), (-45.31, -7.77, 60.05)
    values = ball(positions((58, 52, 58), voxel, origin), CENTRE, 14)

    em_map = taken(mrc_bytes(values, voxel, origin=origin)).read(resolution)

    assert em_map.spacing == spacing
    assert centre_of(em_map) == pytest.approx(CENTRE, abs=0.05)
    assert em_map.values.sum() * spacing**3 == pytest.approx(
        values.sum() * np.prod(voxel), rel=0.01
    )


def test_a_map_that_needs_no_binning_keeps_its_values():
    em_map = taken(mrc_bytes(DENSITY, starts=STARTS)).read(6)

    assert em_map.values == pytest.approx(ball(places_of(em_map), CENTRE, 14), abs=1e-6)


def test_binning_removes_fine_detail_and_does_not_alias_it():
    # Every third voxel of this wave has the same value, so plain sampling would shift the solvent.
    wave = 0.5 * np.cos(2 * np.pi * positions(SHAPE, origin=ORIGIN)[..., 2] / 6)

    plain, waved = (taken(mrc_bytes(DENSITY + w, starts=STARTS)).read(18) for w in (0, wave))

    assert np.abs(waved.values - plain.values)[..., 3:-3].max() < 0.005


@pytest.mark.parametrize("masked", [False, True])
def test_the_crop_has_weak_density_and_a_margin_but_no_specks(masked):
    places = positions((80, 80, 80), (3, 3, 3))
    values = ball(places, [100, 120, 120], 25) + 0.3 * ball(places, [160, 120, 120], 14)
    values += np.random.default_rng(0).normal(0, 0.2, values.shape)
    values[40, 6, 40], values[40, 40, 73] = 30, 1000
    if masked:
        values *= np.linalg.norm(places - 120, axis=-1) < 118

    em_map = taken(mrc_bytes(values, (3, 3, 3))).read(9)

    low, high = box_of(em_map)
    margins = np.concatenate([[75, 95, 95] - low, high - [174, 145, 145]])
    assert ((margins >= 15) & (margins <= 30)).all()
    assert em_map.values[:3].std() == pytest.approx(0.2, rel=0.1)  # The solvent keeps its noise.


def test_a_large_molecule_gets_larger_voxels(monkeypatch):
    monkeypatch.setattr(cropping, "MAX_USED_MAP_VOXELS", 16**3)

    em_map = taken(mrc_bytes(DENSITY, starts=STARTS)).read(6)

    assert 14**3 < em_map.values.size <= 16**3
    assert centre_of(em_map) == pytest.approx(CENTRE, abs=0.05)


def test_a_map_on_disk_is_never_in_memory_whole(tmp_path):
    along = np.exp(-(((np.arange(256, dtype="f4") - 100) / 20) ** 2))
    content = mrc_bytes(along[:, None, None] * along[:, None] * along, (1, 1, 1))
    (tmp_path / "large.mrc").write_bytes(content)
    taken(mrc_bytes(DENSITY)).read(9)  # For its imports.

    tracemalloc.start()
    em_map = load_em_map(tmp_path / "large.mrc", 12)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < len(content) / 3
    assert centre_of(em_map) == pytest.approx([100] * 3, abs=0.05)


def test_a_cropped_map_is_not_cropped_again_and_remembers_its_file():
    values = np.where(DENSITY < 1e-6, np.nan, DENSITY)
    values[0, 0, 0] = np.inf
    whole = taken(mrc_bytes(values, origin=ORIGIN, starts=(1, 1, 1)))

    arrived = taken(whole.cropped(9.0).data)

    assert arrived.cropped(9) is arrived
    assert arrived.digest == InputFile("", whole.data).digest
    assert (arrived.source.shape, arrived.source.voxel) == (SHAPE, (2, 2, 2))
    assert arrived.source.not_numbers == (~np.isfinite(values)).sum()
    assert arrived.source.origins_differ
    assert centre_of(arrived.read(9)) == pytest.approx(CENTRE, abs=0.05)
    assert arrived.read(18).spacing == 6


def test_a_map_past_the_limit_is_refused_from_its_header_alone():
    header = struct.pack("<3i", 800, 800, 800) + mrc_bytes(DENSITY)[12:1024]

    with pytest.raises(
        LimitError, match=r"a\.map: 800 × 800 × 800 voxels is past the limit of 768³"
    ):
        taken(header)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"ATOM      1  N   VAL A   1\n" * 99, "not an MRC or CCP4 map"),
        (mrc_bytes(DENSITY)[:100_000], "ends after 10 of its 55 sections"),
        (gzip.compress(mrc_bytes(DENSITY), 1)[:9000], "compressed file is damaged"),
        (mrc_bytes(DENSITY, angles=(90, 90, 120)), "skewed, with angles of 90, 90, 120°"),
        (mrc_bytes(DENSITY, (0, 0, 0)), "voxel of 0 × 0 × 0 Å"),
        (mrc_bytes(DENSITY, (0.1, 0.1, 0.1)), "too small to hold a protein"),
        (mrc_bytes(DENSITY, origin=(np.nan, 0, 0)), "its box, which starts at nan"),
        (mrc_bytes(DENSITY, mode=4), "Fourier transform"),
        (mrc_bytes(DENSITY[..., :1]), "an image or a stack"),
        (mrc_bytes(DENSITY * 0 + 3), "the same value"),
        (mrc_bytes(DENSITY * np.nan), "the same value"),
        (mrc_bytes(1 - DENSITY), "Invert its contrast"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_usable_map_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=rf"^a\.map: [^:]*{cause}"):
        taken(content).read(9)


def test_a_map_with_any_origin_is_written_where_gemmi_finds_it(tmp_path):
    origin = np.array([-40.7, 10.9, 62.3])
    values = ball(positions(SHAPE, origin=origin), CENTRE, 14)
    em_map = EmMap(name="", values=values, origin=origin, spacing=2.0, resolution=9)
    (tmp_path / "out.mrc").write_bytes(write_em_map(em_map))

    read = gemmi.read_ccp4_map(str(tmp_path / "out.mrc"), setup=True)

    assert [read.header_float(word) for word in (50, 51, 52)] == [0, 0, 0]  # ORIGIN
    on_surface = [gemmi.Position(*CENTRE + 14 * step) for step in (*np.eye(3), *-np.eye(3))]
    assert list(map(read.grid.interpolate_value, on_surface)) == pytest.approx([0.5] * 6, abs=0.02)


def test_the_contour_encloses_the_volume_of_a_mass():
    mass = 4 / 3 * np.pi * 14**3 / 1.21

    assert contour_level(DENSITY, 8.0, mass) == pytest.approx(0.5, abs=0.02)
    assert contour_level(DENSITY, 8.0, 1e9) == DENSITY.min()
