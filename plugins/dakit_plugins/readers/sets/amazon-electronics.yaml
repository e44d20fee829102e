description: Reviews of electronics, 2 classes
credit: Rated by Amazon's reviewers; collected by Blitzer et al. 2007
files:
  positive.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/electronics/positive.review
    sha256: 98daefad1056ec8d98fe910bdb50ae282695b9c2b89c2bc1513b9d2203b38a11
  negative.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/electronics/negative.review
    sha256: 571287120d63e289753231804f33169b2ec4348ca6d24fa0d781a3a08e6376ff
