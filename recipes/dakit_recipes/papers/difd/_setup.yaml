# What the DIFD paper's experiments share (Hu et al. 2019).
domains: [restaurants, laptops, twitter]
pairs: &pairs
  - restaurants:laptops
  - laptops:restaurants
  - restaurants:twitter
  - twitter:restaurants
  - laptops:twitter
  - twitter:laptops
tuning_pairs: [restaurants:laptops]
seeds: 3
measures: [macro_f1, accuracy]
minutes_a_run: 0.5
quick:
  pairs: [restaurants:laptops, laptops:restaurants]
  seeds: 1
  overrides: {data.max_rows: 1000}
  minutes_a_run: 0.15
published_pairs: *pairs
published:
  atae-lstm:
    accuracy: [56.56, 63.21, 34.97, 50.78, 40.43, 42.39]
    macro_f1: [47.71, 46.01, 33.82, 44.06, 39.82, 40.73]
  memnet:
    accuracy: [57.17, 65.97, 34.47, 50.36, 44.94, 36.36]
    macro_f1: [47.79, 49.28, 32.37, 42.68, 44.37, 34.96]
  ram:
    accuracy: [58.32, 54.68, 33.18, 48.18, 44.87, 42.73]
    macro_f1: [43.98, 26.81, 29.96, 43.23, 44.06, 42.51]
  gcae:
    accuracy: [61.74, 66.60, 32.87, 45.62, 44.93, 47.98]
    macro_f1: [50.39, 49.07, 29.34, 37.52, 45.18, 42.39]
  at-lstm:
    accuracy: [60.62, 66.75, 32.98, 50.64, 38.47, 47.34]
    macro_f1: [45.38, 46.99, 28.98, 43.64, 36.78, 42.87]
  ian:
    accuracy: [60.39, 66.50, 35.09, 51.14, 44.16, 43.88]
    macro_f1: [50.69, 47.97, 33.02, 44.46, 44.34, 40.16]
  iatn:
    accuracy: [62.05, 67.13, 34.14, 40.13, 44.80, 46.12]
    macro_f1: [46.37, 51.64, 30.55, 37.79, 44.69, 42.91]
  difd-source:
    accuracy: [63.81, 68.30, 36.89, 55.63, 45.73, 44.53]
    macro_f1: [57.74, 53.66, 33.74, 44.10, 46.17, 43.76]
  difd:
    accuracy: [64.86, 68.53, 40.13, 57.60, 47.32, 48.97]
    macro_f1: [60.51, 57.31, 38.85, 46.59, 47.31, 47.56]
  asc-at:
    accuracy: [62.86, 67.66, 35.86, 52.33, 44.15, 42.46]
    macro_f1: [56.47, 49.84, 33.43, 44.41, 44.31, 37.94]
  difd-no-ca:
    accuracy: [64.18, 68.17, 34.27, 44.39, 44.14, 43.54]
    macro_f1: [57.59, 53.42, 31.52, 41.79, 44.25, 43.60]
  difd-no-at:
    accuracy: [63.47, 68.15, 40.76, 59.76, 45.73, 47.68]
    macro_f1: [60.09, 57.27, 38.66, 45.08, 45.91, 40.20]
  difd-mmd:
    accuracy: [64.25, 63.13, 39.44, 46.93, 47.81, 42.87]
    macro_f1: [58.79, 56.49, 38.69, 44.44, 47.91, 38.69]
  difd-coral:
    accuracy: [63.77, 68.30, 44.65, 57.54, 46.96, 38.80]
    macro_f1: [58.61, 53.46, 42.83, 46.41, 46.96, 35.97]
