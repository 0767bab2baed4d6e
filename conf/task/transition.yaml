# Which activity follows a stretch of at least `gap` unlabelled seconds, seen until `lead` before its start?
_target_: anticipation.data.examples.Task
name: transition
lead: 0.0
gap: 2.13
duration: null
min_examples: 10
ignore: [background]
targets: null
