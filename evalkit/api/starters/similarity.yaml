# Do people agree with my ranking?
# Workers see a target and two of its candidates.
# Paths are relative to this file. `evalkit check` finds mistakes and prints what the study needs.
studies:
  my-study:
    task: similarity

    # A folder, or a table with the columns `item` and `path` or `url`.
    images: images

    # Columns: query, method, item, and one of score, distance or rank. `query` names the target image.
    # In its place, name `features:`, `models:` or attribute `scores:`, or nothing for a default model.
    rankings: rankings.csv

    question: Which image looks more like the one on top?

    # HITs for each query. The first paper had 100; `evalkit plan my-study` finds how few will do.
    workers: 100

    # The rest is optional, and is shown with its default.
    # queries: queries.csv        # columns: query, target, text
    # pairs: 100                  # pairs a HIT, before checks
    # pool: {nearest: 40, random: 10}
    # cant_tell: false            # offer a third answer
