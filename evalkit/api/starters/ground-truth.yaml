# What is the right order, to score methods against?
# Workers see a target and two of its candidates, chosen from the votes so far.
# Paths are relative to this file. `evalkit check` finds mistakes and prints what the study needs.
studies:
  my-study:
    task: similarity

    # A folder, or a table with the columns `item` and `path` or `url`.
    images: images

    # Columns: query, method, item, and one of score, distance or rank. `query` names the target image.
    # Give every method that you have: their best results are the candidates that get judged.
    rankings: rankings.csv

    question: Which image looks more like the one on top?

    # Spend the votes on each query's top 10.
    adaptive: true

    # HITs for each query. Raise it and launch again to extend the study.
    workers: 10

    # The rest is optional, and is shown with its default.
    # queries: queries.csv        # columns: query, target, text
    # pairs: 100                  # pairs a HIT, before checks
    # pool: {nearest: 40, random: 10}
    # cant_tell: false            # offer a third answer
