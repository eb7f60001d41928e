path: builtin:sotu  # files, folders, globs or a Hub data set; the default is State of the Union passages
columns:  # a column's name, null to ignore the role, or auto
  id: auto
  headline: auto
  body: auto
  domain: auto
  date: auto
  authors: auto
  bias: auto
  leaning: auto
  group: auto
class_indices: null  # what 0, 1, 2... mean, such as [left,center,right]
date_order: null  # month-first or day-first, where a file does not show it
encoding: null  # such as cp1252; null reads UTF-8 and UTF-16
quotes: true  # false for a CSV or TSV file that never quotes its cells
min_words: 50
split_by: auto  # cluster (of near-duplicates), outlet, or date (the newest are test); auto: a Hub data set's own splits, else cluster
split_seed: 0
validation_share: 0.05
test_share: 0.15
scorer_share: 0.48  # the scorer's part of a corpus that both teaches it and is studied
