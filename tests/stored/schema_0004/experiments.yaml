database: study.db
studies:
  s:
    task: compare
    images: images
    rankings: rankings.csv
    list_length: 3
    pairs: 8
    workers: 4
    hold_minutes: 100000
