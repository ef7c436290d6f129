studies:
  s:
    analysis:
      resamples: 20
    contact: the lab
    images: images
    pairs: 20
    rankings: rankings.csv
    recruit:
      budget: '5.00'
      reward: '0.50'
    task: similarity
    workers: 3
