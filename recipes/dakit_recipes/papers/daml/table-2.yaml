description: DAML and its baselines (table 2 of Xue et al. 2020)
extends: _setup.yaml
recipes:
  naive: naive
  dann: dann
  mmd: mmd
  wdgrl: wdgrl
  naive, balanced as das is: {recipe: naive, overrides: {train.balance: 1}}
  das: das
  acan: acan
  naive-ensemble: naive-ensemble
  mutual-learning: mutual-learning
  feature-alignment: feature-alignment
  daml: daml
baseline: naive
published_pairs: [yelp:imdb, imdb:yelp, cd:electronics, electronics:cd,
  cd:clothing, clothing:cd, electronics:clothing, clothing:electronics, mean]
# The paper prints 54.7 for the mean accuracy of DAS; its eight figures give 57.4.
published:
  naive:
    accuracy: [51.3, 51.0, 66.2, 65.4, 65.8, 64.4, 69.2, 67.5, 62.6]
    rmse: [0.956, 0.921, 1.074, 1.020, 0.920, 1.067, 0.819, 0.878, 0.957]
  dann:
    accuracy: [52.8, 52.2, 66.4, 65.4, 65.7, 63.9, 69.3, 68.9, 63.1]
    rmse: [0.867, 0.881, 1.016, 0.970, 0.975, 1.034, 0.851, 0.883, 0.935]
  mmd:
    accuracy: [52.5, 51.1, 65.5, 64.9, 65.1, 65.0, 68.9, 68.0, 62.6]
    rmse: [0.877, 0.971, 1.046, 1.021, 1.044, 1.021, 0.840, 0.911, 0.966]
  wdgrl:
    accuracy: [52.2, 49.4, 65.5, 65.5, 64.8, 63.4, 69.3, 67.8, 62.2]
    rmse: [0.882, 0.955, 1.097, 0.986, 1.009, 0.919, 0.805, 0.913, 0.946]
  das:
    accuracy: [47.1, 50.9, 62.7, 62.8, 58.2, 59.6, 58.2, 59.4, 57.4]
    rmse: [1.029, 0.929, 1.123, 1.086, 1.359, 1.285, 1.359, 1.424, 1.199]
  acan:
    accuracy: [50.8, 50.2, 65.7, 65.4, 65.6, 65.0, 69.3, 68.5, 62.6]
    rmse: [0.967, 0.964, 1.109, 1.023, 0.974, 1.030, 0.827, 0.887, 0.972]
  naive-ensemble:
    accuracy: [53.2, 51.8, 65.3, 65.9, 66.0, 65.0, 70.2, 69.6, 63.4]
    rmse: [0.867, 0.865, 1.077, 0.943, 0.993, 0.957, 0.806, 0.891, 0.925]
  mutual-learning:
    accuracy: [52.9, 51.7, 66.0, 65.7, 62.2, 61.0, 69.0, 66.3, 61.9]
    rmse: [0.907, 0.889, 1.030, 0.960, 1.190, 1.246, 0.857, 1.086, 1.027]
  feature-alignment:
    accuracy: [51.9, 50.9, 65.4, 65.5, 62.1, 61.0, 67.2, 66.6, 61.3]
    rmse: [0.925, 0.883, 1.059, 1.003, 1.180, 1.229, 0.929, 1.033, 1.030]
  daml:
    accuracy: [56.3, 52.8, 66.9, 67.0, 66.7, 66.1, 70.5, 69.8, 64.5]
    rmse: [0.822, 0.904, 1.068, 0.922, 0.953, 0.917, 0.781, 0.819, 0.898]
