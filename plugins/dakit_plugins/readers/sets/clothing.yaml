description: Clothing reviews, 1 to 5 stars
credit: Rated by shoppers; collected by Nick Brooks
columns: {text: [Review Text], label: [Rating]}
files:
  Womens Clothing E-Commerce Reviews.csv.zip:
    url: https://raw.githubusercontent.com/irmakozveren01/Womens-clothing-text-analysis/18e084eca89ca3f0fe66ee29933876c2e8b909af/Womens%20Clothing%20E-Commerce%20Reviews.csv.zip
    sha256: a4f0ce0ea78c9ffbda816f6cab9b2b193c2854db0d84a4f0d4126b245359d5d0
