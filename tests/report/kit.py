"""Look inside a report without writing it."""


def contents(results, *, all_figures=False):
    return results._contents(all_figures)


def methods_paragraph(results):
    return contents(results).methods


def drawn_figure(results, name):
    (figure,) = (figure for figure in contents(results).figures if figure.name == name)
    return figure.draw()
