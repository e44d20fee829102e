description: More groups (table 4 of Xue et al. 2020)
extends: _setup.yaml
recipes: [daml, naive-ensemble]
sweep: {groups: [2, 3, 4]}
minutes_a_run: 8
quick: {minutes_a_run: 0.9}
published_pairs: [yelp:imdb, imdb:yelp, mean]
published:
  daml groups=2:
    accuracy: [56.3, 52.8, 54.55]
    rmse: [0.822, 0.904, 0.8630]
  daml groups=3:
    accuracy: [56.3, 53.1, 54.70]
    rmse: [0.819, 0.874, 0.8465]
  daml groups=4:
    accuracy: [54.7, 52.2, 53.45]
    rmse: [0.840, 0.916, 0.8780]
  naive-ensemble groups=2:
    accuracy: [53.2, 51.8, 52.50]
    rmse: [0.867, 0.865, 0.8660]
  naive-ensemble groups=3:
    accuracy: [52.7, 51.5, 52.10]
    rmse: [0.874, 0.903, 0.8885]
  naive-ensemble groups=4:
    accuracy: [53.4, 50.6, 52.00]
    rmse: [0.887, 0.876, 0.8815]
