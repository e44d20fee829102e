description: Aspects of restaurant reviews, 3 classes
credit: Labelled by Pontiki et al. 2014 (SemEval-2014 task 4)
files:
  Restaurants_Train_v2.xml:
    url: https://raw.githubusercontent.com/howardhsu/ABSA_preprocessing/2e62b4664e8c8dfa67191906cdf83642b6009c84/dataset/SemEval/14/rest/Restaurants_Train_v2.xml
    sha256: 223601da1bded6caa4ef9cf91a7007578141ca6d8ed50d5a5c217565f89d2fc5
  Restaurants_Test_Gold.xml:
    url: https://raw.githubusercontent.com/howardhsu/ABSA_preprocessing/2e62b4664e8c8dfa67191906cdf83642b6009c84/dataset/SemEval/14/rest/Restaurants_Test_Gold.xml
    sha256: f21509cfa37e16534cd5b2da043be487355b64ef48fe8d6aaacaeca6b49cc0fb
