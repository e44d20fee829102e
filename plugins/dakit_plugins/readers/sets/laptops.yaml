description: Aspects of laptop reviews, 3 classes
credit: Labelled by Pontiki et al. 2014 (SemEval-2014 task 4)
files:
  Laptop_Train_v2.xml:
    url: https://raw.githubusercontent.com/howardhsu/ABSA_preprocessing/2e62b4664e8c8dfa67191906cdf83642b6009c84/dataset/SemEval/14/laptop/Laptop_Train_v2.xml
    sha256: efec2ed73b4efb83b47c697114d800149c558118884afa80362a6e975ba7248c
  Laptops_Test_Gold.xml:
    url: https://raw.githubusercontent.com/howardhsu/ABSA_preprocessing/2e62b4664e8c8dfa67191906cdf83642b6009c84/dataset/SemEval/14/laptop/Laptops_Test_Gold.xml
    sha256: aa3a30c9dd7e0eacf9b69e898eb4118a36c1b4f391a30a08dfc41a38d8b8745b
