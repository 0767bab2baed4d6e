import numpy as np
import pytest

from anticipation.core import Example, InputError, Interval, Recording
from anticipation.data.examples import Task, make_examples, require_enough
from anticipation.data.splits import inner_folds, make_split

ONSET = Task("onset", lead=1)


def day(*entries, name="day", **fields):
    return Recording(name, intervals=tuple(sorted(Interval(*entry) for entry in entries)), **fields)


def asked(task, *entries, first=None):
    examples, dropped = make_examples([day(*entries)], task, None if first is None else {"day": first})
    return [(example.time, example.label) for example in examples], dropped


def test_a_transition_needs_a_gap_that_no_label_covers():
    entries = [
        (3, 20, "a"),
        (5, 6, "b"),
        (10, 11, "b"),
        (22.13, 23, "c"),
        (25, 26, "d"),
        (30, 31, "Background"),
        (32, 33, "e"),
    ]
    assert asked(Task("transition"), *entries)[0] == [(2.999999, "a"), (22.129999, "c")]


def test_onsets_are_asked_at_the_lead_and_dropped_if_nothing_came_before():
    examples, dropped = asked(ONSET, (0, 2, "a"), (1.5, 3, "b"), (3.1, 4, "a"), first=1.0)
    assert examples == [(2.1, "a")]
    assert dropped == {"nothing recorded before the cut-off": 2}


def test_entries_that_ask_the_same_question_count_once():
    assert asked(ONSET, (5, 6, "a"), (5, 9, "a"), (5, 9, "b"))[0] == [(4, "a"), (4, "b")]


def test_recognition_sees_the_interval_or_its_beginning():
    recordings = [day((2, 10, "a"), (10, 11, "b"))]
    assert make_examples(recordings, Task("recognition"))[0][0] == Example("day", 9.999999, "a", 2, 2)
    assert [example.time for example in make_examples(recordings, Task("recognition", duration=3))[0]] == [
        4.999999,
        10.999999,
    ]


def test_the_next_activity_is_the_next_target_to_start():
    entries = [(0, 1, "walk"), (1, 2, "sit"), (2, 5, "Read Book"), (5, 6, "walk"), (6, 7, "meal"), (8, 9, "walk")]
    task = Task("next_activity", targets=("read_book", "meal"))
    assert asked(task, *entries)[0] == [(0, "Read Book"), (1, "Read Book"), (2, "meal"), (5, "meal")]


def test_rare_activities_are_left_out_and_named():
    examples, dropped = asked(Task("onset", min_examples=2), (1, 2, "a"), (3, 4, "a"), (5, 6, "rare"))
    assert len(examples) == 2
    assert dropped == {"activity has under 2 examples (rare)": 1}


def test_too_few_examples_name_the_remedy():
    recordings, task = [day(*((second, second + 1, "ab"[second % 2]) for second in range(20)))], Task("transition")
    with pytest.raises(InputError, match=r"Too few examples.*task\.gap.*task=onset \(up to 20 examples\)"):
        require_enough(*make_examples(recordings, task), recordings, task)


def people(count, recordings_each=2, **fields):
    entries = [(10 * index + 5, 10 * index + 8, "abc"[index % 3]) for index in range(10)]
    return [
        day(*entries, name=f"{person}-{take}", **{key: make(person) for key, make in fields.items()})
        for person in range(count)
        for take in range(recordings_each)
    ]


def split_of(recordings, name="auto", seed=0):
    examples, _ = make_examples(recordings, ONSET)
    return make_split(name, examples, recordings, ONSET, seed), examples


@pytest.mark.parametrize(
    ("recordings", "name", "folds"),
    [
        (people(7, subject=str, fold=lambda person: str(person % 3)), "manifest", 3),
        (people(7, subject=str), "subject", 5),
        (people(3, subject=str), "subject", 3),
        (people(1, 6, subject=str), "recording", 5),
        (people(4), "recording", 5),
    ],
)
def test_folds_share_no_group_and_hold_everything_out_once(recordings, name, folds):
    split, examples = split_of(recordings)
    assert (split.name, len(split.folds)) == (name, folds)
    assert sorted(np.concatenate([fold.test for fold in split.folds])) == list(range(len(examples)))
    for fold in split.folds:
        assert not set(split.groups[fold.train]) & set(split.groups[fold.test])
        groups = split.groups[fold.train]
        for inner in inner_folds([examples[row] for row in fold.train], recordings, seed=0):
            assert not set(groups[inner.train]) & set(groups[inner.test])


def test_the_fold_called_train_is_never_held_out():
    split, _ = split_of(people(3, fold=lambda person: "test" if person else "train"))
    assert [(fold.name, len(fold.train), len(fold.test)) for fold in split.folds] == [("test", 20, 40)]


def test_a_single_recording_is_split_in_time():
    split, _ = split_of(people(1, 1))
    assert split.name == "time"
    assert (split.folds[0].train.tolist(), split.folds[0].test.tolist()) == (list(range(7)), [7, 8, 9])


def test_the_random_split_has_the_papers_sizes_and_follows_the_seed():
    recordings = [day(*((5 * index + 2, 5 * index + 3, "ab"[index % 2]) for index in range(309)))]
    first, again, other = (split_of(recordings, "random", seed)[0].folds[0] for seed in (0, 0, 1))
    assert (len(first.train), len(first.test)) == (249, 60)
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()


def test_a_half_filled_subject_column_is_not_guessed_at():
    with pytest.raises(InputError, match="'2-0' has no subject"):
        split_of(people(3, subject=lambda person: None if person == 2 else str(person)))
