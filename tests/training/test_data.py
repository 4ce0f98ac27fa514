import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import binary_fill_holes
from training.scenes import TINY_SHIPPED, annotation, draw_research_sets, draw_set, tiny_config

from subitize.evaluation.datasets import DataError
from subitize.training.config import Augment, Composites, Selection, Source
from subitize.training.data.augment import move
from subitize.training.data.batch import Batch
from subitize.training.data.choosing import find_items, left_out
from subitize.training.data.composites import LAYERS, compose
from subitize.training.data.drawing import training_batches
from subitize.training.data.labelling import complete
from subitize.training.data.preparing import prepare
from subitize.training.data.records import GAZE, to_record
from subitize.training.data.shapes import object_ids
from subitize.training.data.steering import steer
from subitize.training.data.voc import CLASSES
from subitize.training.losses import losses
from subitize.training.nets import build

CPU = torch.device("cpu")
SEEDS = st.integers(0, 2**32)


def records(folder, **options):
    items = find_items(Source(path=".", **options), folder, set())
    return [to_record(item, 64) for item in items]


def prepared(places, **changes):
    return prepare(tiny_config(**changes), {"mask", "count"}, places, CPU)


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    labels = ("mask", "count", "gaze", "voc")
    return records(draw_set(tmp_path_factory.mktemp("discs"), 5, labels), objects=".")


def test_a_record_holds_every_label(discs):
    for count, record in enumerate(discs):
        inside = record["mask"] > 200
        assert record["count"].argmax() == record["objects"] == count
        assert (record["image"][inside, 0] > 190).all()
        assert record["gaze"][inside].sum() == pytest.approx(min(count, 1), abs=0.02)
        assert ((record["classes"] == CLASSES.index("cat")) == inside[::2, ::2]).mean() > 0.9
        assert record["cutout"].any() == (count == 1)


def test_test_photos_are_left_out_under_any_name(tmp_path):
    root = draw_research_sets(tmp_path)
    selections = [Selection(path="SOS-VOC", split="test"), Selection(path="near-duplicates.csv")]
    forbidden = left_out(selections, root)

    def names(path, forbidden):
        return [item.sample.name[-2:] for item in find_items(Source(path=path), root, forbidden)]

    assert names("VOC2007", forbidden) == ["05", "06", "07", "08", "09"]
    assert names("DUTS-TR", forbidden) == ["00", "01", "02", "03"]
    assert names("SOS-VOC", set()) == ["05", "06", "07", "08", "09"]


def test_no_photo_is_both_trained_and_validated_on(places):
    shutil.copytree(places.data / "discs", places.data / "copy")
    data = prepared(places, validation=0.4, data=[{"path": "discs"}, {"path": "copy"}])
    training, validation = (
        {image.tobytes() for image in photos.column("image")}
        for photos in (data.training, data.validation)
    )
    assert validation
    assert not training & validation
    assert len(training | validation) == 10


def test_photos_are_mapped_from_disk_and_decoded_once(places):
    (store,) = prepared(places).training.stores
    assert isinstance(store.records, np.memmap)
    (file,) = places.cache.glob("*.records")
    made = file.stat().st_mtime_ns
    prepared(places, seed=1)
    assert file.stat().st_mtime_ns == made

    Image.new("1", (96, 72), 1).save(places.data / "discs/masks/photo01.png")
    assert prepared(places).training.column("mask")[1].all()


def test_shares_set_the_odds(places):
    draw_set(places.data / "more", 5, seed=1)
    sets = [{"path": "discs", "count_shares": [4, 1, 1, 1, 1]}, {"path": "more", "share": 3}]
    by_count = [1 / 16, *[1 / 64] * 4]
    np.testing.assert_allclose(prepared(places, data=sets).odds, [*by_count * 2, *[0.15] * 5])
    boosted = prepared(places, data=[{"path": "more"}], boost={"several": 1})
    np.testing.assert_allclose(boosted.odds, [0.1, 0.1, *[0.1 + 1 / 6] * 3])


def test_a_teacher_labels_training_photos_only(places):
    draw_set(places.data / "counted", 6, ["count"])
    teacher = {"weights": "shipped", "side": 64}
    shipped = {"net": TINY_SHIPPED, "sizes": [{"side": 64}], "data": [{"path": "counted"}]}
    data = prepared(places, validation=0.4, teacher=teacher, **shipped)
    assert data.training.column("gaze_weight").all()
    assert data.validation.column("gaze_weight").tolist() == [0] * len(data.validation) != []


def test_boxes_stand_in_for_masks_only_when_asked(tmp_path):
    draw_set(tmp_path, 2, ["count"])
    (tmp_path / "annotations").mkdir()
    for name in ("photo00", "photo01"):
        boxes = [(60, 0, 70, 10), (0, 36, 47, 71)]
        (tmp_path / f"annotations/{name}.xml").write_text(annotation(boxes))
    assert records(tmp_path, objects=".")[1]["mask_weight"] == 0
    empty, one = records(tmp_path, objects=".", boxes_as_masks=True)
    assert not empty["mask"].any()
    assert np.argwhere(one["mask"] > 127)[[0, -1]].tolist() == [[32, 0], [63, 31]]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (Image.new("1", (72, 96), 1), "it is 72x96, and the upright photo 96x72"),
        (Image.new("1", (96, 72)), "its count is 1, but its mask is empty"),
    ],
)
def test_labels_that_cannot_be_right_are_named(tmp_path, mask, message):
    mask.save(draw_set(tmp_path, 2) / "masks/photo01.png")
    with pytest.raises(DataError, match=f"photo01.png.*{message}"):
        records(tmp_path)


@settings(max_examples=20)
@given(SEEDS)
def test_labels_move_with_the_photo(discs, seed):
    torch.manual_seed(seed)
    batch = move(Batch.of(discs, CPU), Augment(crop_counted=0.3, shift=0.05))
    bright, inside = batch.image[:, :1] > 0.57, batch.mask > 0.5
    assert (bright != inside).float().mean() < 0.005
    for half in (batch.ids > 0, batch.classes == 8):
        assert (half != inside[..., ::2, ::2]).float().mean() < 0.04
    assert (batch.gaze * inside).sum() > 0.9 * batch.gaze.sum()


@settings(max_examples=20)
@given(SEEDS, st.booleans())
def test_a_composite_shows_what_its_labels_say(discs, seed, counted):
    torch.manual_seed(seed)
    cutouts = Batch.of([discs[1]] * 4 * LAYERS, CPU)
    blue = torch.tensor([0.0, 0, 1]).view(1, 3, 1, 1)
    how = Composites(judge="judge" if counted else None)
    made = compose(replace(cutouts, image=blue.expand_as(cutouts.image)), None, how)
    for image, mask, ids, count in zip(made.image, made.mask, made.ids, made.count, strict=True):
        assert torch.allclose(image[:, mask[0] > 0.999], blue[0, :, 0], atol=0.01)
        objects = len(ids[ids > 0].unique())
        assert count.any() == (counted or objects == 0)
        if counted:
            assert min(1, objects) <= count.argmax() <= objects


def test_uneven_composites_teach_no_count_but_0_and_several_are_always_steered(discs):
    torch.manual_seed(0)
    made = compose(
        Batch.of([discs[1]] * 20 * LAYERS, CPU), None, Composites(judge="a", uneven=0.999)
    )
    objects = torch.tensor([len(ids[ids > 0].unique()) for ids in made.ids])
    assert torch.equal(made.count.any(1), objects == 0)
    assert torch.equal(steer(made, 1e-9).given > 0, objects > 1)


def test_a_hole_is_background_and_shows_the_backdrop(discs):
    torch.manual_seed(0)
    cutouts, green = Batch.of([discs[1]] * 12 * LAYERS, CPU), torch.tensor([0.0, 1, 0])
    made = compose(cutouts, green.view(1, 3, 1, 1).expand(12, 3, 64, 64), Composites(holes=0.99))
    solid = made.mask[:, 0].numpy() > 0.001
    holes = torch.tensor(np.array([binary_fill_holes(mask) & ~mask for mask in solid]))
    holes &= (made.image[:, :, 0, 0] == green).all(1).view(-1, 1, 1)  # not on a plain backdrop
    assert holes.sum() > 50
    assert torch.allclose(made.image.permute(0, 2, 3, 1)[holes], green, atol=0.01)


@given(SEEDS)
def test_a_steered_truth_is_the_most_prominent_objects_and_then_the_other_instances(discs, seed):
    torch.manual_seed(seed)
    batch = Batch.of([discs[0]] * 8, CPU)
    instances = torch.zeros_like(batch.ids)
    for number, (left, width) in enumerate([(1, 4), (9, 10), (22, 9)], 1):
        instances[..., 4:20, left : left + width] = number
    ids = instances * (instances < 3)
    mask = F.interpolate((ids > 0).float(), scale_factor=2)
    steered = steer(
        replace(batch, ids=ids, instances=instances, mask=mask, gaze=0 * batch.gaze), 0.8
    )
    shown = {0: [1, 2], 1: [2], 2: [1, 2], 3: [1, 2, 3]}
    for count, truth in zip(steered.given.tolist(), steered.mask, strict=True):
        wanted = torch.isin(instances[0], torch.tensor(shown[count]))
        assert torch.equal(F.avg_pool2d(truth, 2) > 0.5, wanted)


def test_a_step_stays_on_its_device(places):
    """The meta device stands in for a GPU: it too refuses to mix with tensors on the CPU."""
    meta, scenery = torch.device("meta"), draw_set(places.data / "scenery", 1, [], seed=1)
    sets = [{"path": "discs"}, {"path": scenery.name, "scenery": True}]
    net = TINY_SHIPPED | {"steering": 0.5}
    config = tiny_config(net=net, sizes=[{"side": 64}], composites={}, data=sets)
    (batch,) = training_batches(prepare(config, {"mask"}, places, CPU), config, [0], 0, meta)
    found = losses(build(config.net).to(meta)(batch.image, batch.given.long()), batch, 0, config)
    assert len(batch) == config.batch
    assert [value.device for value in found.values()] == [meta] * 4


def test_a_teacher_never_replaces_a_given_label(discs):
    flat = np.full((GAZE, GAZE), 1 / GAZE**2)
    opinion = np.array([0.9, 0, 0, 0.1, 0]), np.zeros((64, 64)), flat
    kept = complete(discs[1], *opinion, soften=False)
    assert all(np.array_equal(kept[name], discs[1][name]) for name in kept.dtype.names)

    softened = complete(discs[1], *opinion, soften=True)
    np.testing.assert_allclose(
        softened["count"], 0.8 * discs[1]["count"] + [0, 0, 0, 0.2, 0], atol=1e-6
    )
    np.testing.assert_allclose(softened["gaze"], 0.6 * discs[1]["gaze"] + 0.4 * flat, atol=1e-6)


def test_only_a_sure_mask_is_learned_from(tmp_path, discs):
    (bare,) = records(draw_set(tmp_path, 1, []))
    one, gaze, sharp = np.eye(5)[1], discs[1]["gaze"], discs[1]["mask"] / 255
    sure = complete(bare, one, sharp, gaze, soften=False)
    assert (sure["mask_weight"], sure["objects"]) == (pytest.approx(0.7), 1)
    assert complete(bare, one, sharp / 2 + 0.25, gaze, soften=False)["mask_weight"] == 0
    assert not complete(bare, np.eye(5)[0], sharp, gaze, soften=False)["mask"].any()


def test_boxes_part_touching_objects_if_the_count_agrees():
    mask, no_instances = np.zeros((20, 20), bool), np.zeros((20, 20), np.uint8)
    mask[5:15, 2:18] = True
    boxes = np.array([[0.1, 0.25, 0.5, 0.75], [0.5, 0.25, 0.9, 0.75], [0, 0.9, 0.1, 1]])
    ids = object_ids(mask, np.eye(5)[2], no_instances, boxes)
    assert ids[10].tolist() == [0] * 2 + [1] * 8 + [2] * 8 + [0] * 2
    assert not object_ids(mask, np.eye(5)[3], no_instances, boxes).any()
