_target_: anticipation.data.datasets.hapt
root: null # null downloads the archive into the cache
url: https://archive.ics.uci.edu/static/public/341/smartphone+based+recognition+of+human+activities+and+postural+transitions.zip
sha256: 4ac4ae064227c07045a99551876b54d204837e995e298b6488559e209b3deb09
