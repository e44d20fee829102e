description: Business reviews, 1 to 5 stars
credit: Rated by Yelp's reviewers (Yelp's 2013 Kaggle set)
columns: {label: [stars]}
files:
  yelp.csv.zip:
    url: https://raw.githubusercontent.com/RWooters/Textclassifier/5aa7c2f5237f245feaae5f45f70991b3a53e17f8/yelp.csv.zip
    sha256: fc0093d9cdf96e35e1a1b7c3f76297c22959245068c7627ea56bc0891dbd4499
