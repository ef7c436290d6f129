# Do my results keep the situation when the object is swapped?
# Workers see a target of one class, such as a dog, and two candidates of the other, such as cats.
# Paths are relative to this file. `evalkit check` finds mistakes and prints what the study needs.
studies:
  my-study:
    task: swap

    # A folder, or a table with the columns `item` and `path` or `url`.
    images: images

    # Columns: query, method, item, and one of score, distance or rank. `query` names the target image.
    # In its place, name `features:` and `captions:` to run evalkit's own swap methods.
    rankings: rankings.csv

    # Columns: item, label. If there are more than two labels, add `classes: [dog, cat]`.
    labels: labels.csv

    # The rest is optional, and is shown with its default.
    # queries: queries.csv        # columns: query, target
    # pairs: 100                  # pairs a HIT, before checks
    # pool: {nearest: 40, random: 10}
    # cant_tell: false            # offer a third answer
