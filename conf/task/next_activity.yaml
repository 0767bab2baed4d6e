# Given the diary up to this entry's start, which of the `targets` comes next?
_target_: anticipation.data.examples.Task
name: next_activity
lead: 0.0
gap: 2.13
duration: null
min_examples: 1
ignore: [background]
targets: null
