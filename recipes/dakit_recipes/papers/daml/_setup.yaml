# What the DAML paper's experiments share (Xue et al. 2020).
# Three public star-rated sets stand in for its own. Its files, one folder a domain, come in with
#   --domains yelp=DIR imdb=DIR --pairs yelp:imdb imdb:yelp
domains: [yelp, clothing, instruments]
known_domains:
  imdb:
    score_on: test
    labels: {1: 1, 2: 1, 3: 2, 4: 2, 5: 3, 6: 3, 7: 4, 8: 4, 9: 5, 10: 5}
  yelp: {score_on: test}
  cd: {score_on: test}
  electronics: {score_on: test}
  clothing: {score_on: test}
tuning_pairs: [clothing:yelp]
shared_corpus: true
# The paper trains on the stars as classes with no order.
overrides: {task: classification}
seeds: 3
measures: [accuracy, rmse, macro_f1]
minutes_a_run: 5
quick:
  pairs: [clothing:yelp]
  seeds: 1
  overrides: {data.max_rows: 1000}
  minutes_a_run: 0.6
published_note: The published means are on the paper's own data, so only gains can be compared.
