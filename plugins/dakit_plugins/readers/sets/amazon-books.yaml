description: Reviews of books, 2 classes
credit: Rated by Amazon's reviewers; collected by Blitzer et al. 2007
files:
  positive.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/books/positive.review
    sha256: 24323836c9ce9601ac43b7ab45fff1ac9b82efda02f1269bf3e8cdc4b019a99a
  negative.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/books/negative.review
    sha256: 562c58de7f739c9af2d62377ea2253ff73e89f69c84a332088f341cdb0e09660
