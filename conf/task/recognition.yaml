# Which activity is this labelled interval, or its first `duration` seconds?
_target_: anticipation.data.examples.Task
name: recognition
lead: 0.0
gap: 2.13
duration: null
min_examples: 1
ignore: [background]
targets: null
