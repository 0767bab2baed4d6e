# Which activity starts `lead` seconds from now?
_target_: anticipation.data.examples.Task
name: onset
lead: 1.0
gap: 2.13
duration: null
min_examples: 1
ignore: [background]
targets: null
