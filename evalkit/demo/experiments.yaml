# The two papers' studies at their sizes, on the pictures that `evalkit demo` draws into demo/.
studies:
  # Multi-attribute spaces, H1: 30 text queries, 30 workers, two methods' top 10 side by side.
  face-search:
    task: search
    title: Find the faces that fit
    images: demo/faces/images
    scores: demo/faces/scores.csv
    question: Which set of faces fits the description better?
    analysis: {baseline: gaussian}

  # H2 to H4: 12 targets, pools of 40 + 10, 100 workers, 100 pairs each.
  face-similarity:
    task: similarity
    title: Compare faces
    images: demo/faces/images
    scores: demo/faces/scores.csv
    question: Which face looks more like the one on top?
    analysis: {baseline: query-only}

  # Swap retrieval: 50 targets, each with its 30 nearest by caption, 10 workers.
  pet-swap:
    task: swap
    title: Swap cats and dogs
    images: demo/scenes/images
    features: demo/scenes/features.npz
    captions: demo/scenes/captions.csv
    labels: demo/scenes/labels.csv
    classes: [cat, dog]
    pool: {nearest: 30, random: 0}
    question: Which animal is in a situation more like the one on top?
    analysis: {baseline: cosine}
