# Which method's whole list of results is better?
# Workers see the words of a query and two methods' lists side by side.
# Paths are relative to this file. `evalkit check` finds mistakes and prints what the study needs.
studies:
  my-study:
    task: search

    # A folder, or a table with the columns `item` and `path` or `url`.
    images: images

    # Columns: query, method, item, and one of score, distance or rank. Give two or more methods.
    # Workers read `query` itself, unless a queries table gives its words.
    rankings: rankings.csv

    # The rest is optional, and is shown with its default.
    # queries: queries.csv        # columns: query, text
    # pairs: 30                   # pairs of lists a HIT, before checks
    # list_length: 10             # images in each list
    # cant_tell: false            # offer a third answer
