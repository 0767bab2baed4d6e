name: wandb
project: anticipation
entity: null
group: null # null is the sweep's folder
mode: null # online, offline or disabled; null is online when logged in
