"""A tiny data set in the users' format, whose signal before each onset tells which activity follows."""

import numpy as np

ACTIVITIES = ("cook", "read", "walk")


def write_table(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n", encoding="utf-8")


def write_corpus(root, people=4, episodes=9, seed=0, video=False, activities=ACTIVITIES, informative=True):
    """Each episode is 4 unlabelled seconds and then 3 of an activity. Gives the manifest."""
    root.mkdir(parents=True, exist_ok=True)
    random, manifest = np.random.default_rng(seed), []
    for person in range(people):
        order = random.permutation(np.arange(episodes) % len(activities))
        cues = order if informative else random.permutation(order)
        labels = [(7 * index + 4, 7 * index + 7, activities[number]) for index, number in enumerate(order)]
        write_table(root / f"labels{person}.csv", "start,end,activity", labels)
        times = np.arange(7 * episodes * 50) / 50
        cue = cues[(times // 7).astype(int)]
        axes = random.normal([0, 0, 1], 0.05, (len(times), 3))
        axes[:, 0] += 0.2 * cue + 0.2 * np.sin(2 * np.pi * (1 + cue) * times)
        write_table(root / f"wrist{person}.csv", "time,x,y,z", np.column_stack([times, axes]).round(4).tolist())
        write_table(root / f"pulse{person}.csv", "time,bpm", zip(times[::50], 70 + cue[::50] * 5, strict=True))
        np.savez(
            root / f"pose{person}.npz", time=times[::10], values=random.normal(cue[::10, None], 1, (len(cue[::10]), 4))
        )
        row = [
            f"day{person}",
            f"p{person}",
            *(f"{name}{person}.csv" for name in ("labels", "wrist", "pulse")),
            f"pose{person}.npz",
        ]
        if video:
            from anticipation.data.video import write_video

            # A textured square, whose colour and direction are the cue, swings over a dark ground.
            frames = np.full((len(cue[::10]), 48, 64, 3), 30, np.uint8)
            texture = random.integers(100, 255, (6, 6), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
            for index, number in enumerate(cue[::10] % 3):
                top, left = np.multiply([(1, 0), (0, 1), (1, 1)][number], abs(index % 24 - 12)) + 6
                frames[index, top : top + 24, left : left + 24, number] = texture
            write_video(root / f"video{person}.mp4", frames, 5)
            row.append(f"video{person}.mp4")
        manifest.append(row)
    write_table(
        root / "recordings.csv", "recording,subject,labels,acceleration,heart_rate,pose" + ",video" * video, manifest
    )
    return root / "recordings.csv"
