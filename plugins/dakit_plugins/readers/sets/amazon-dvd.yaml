description: Reviews of DVDs, 2 classes
credit: Rated by Amazon's reviewers; collected by Blitzer et al. 2007
files:
  positive.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/dvd/positive.review
    sha256: fcf5207f79aa8af4910b5793c15fe90f25eb39501f9f4bdbd8f60a817224e28d
  negative.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/dvd/negative.review
    sha256: de1b539d29dc7edfbabf0ca4b1bce4e296d486533f3730012e4b49e36e762fa3
