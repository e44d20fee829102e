description: Musical instrument reviews, 1 to 5 stars
credit: Rated by Amazon's reviewers; collected by McAuley et al. 2015
columns: {text: [reviewText], label: [overall]}
files:
  reviews_Musical_Instruments_5.json.gz:
    url: https://raw.githubusercontent.com/YuYue525/AI6122_hw1/19751c1cdde81fd4e29a414ff608f33274988aa3/SourceCode/gz_files/reviews_Musical_Instruments_5.json.gz
    sha256: 03f9cc27ae13a454cb4ea6cb620fb10546cc1194ef921441d1c5f34addff2748
