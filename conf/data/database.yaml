# An activity database. `data.root=FILE.sqlite` alone reads all of it.
_target_: anticipation.data.datasets.database
root: null
person: null # only this person's segments
source: null # only this source's; null prefers a recording's labels, and else its newest source
