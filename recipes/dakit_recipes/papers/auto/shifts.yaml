description: auto-small on shifts of topic, medium, language and drawing style
extends: _suite.yaml
minutes_a_run: 0.4
domains:
  amazon-kitchen: {data: amazon-kitchen, rows: 1500}
  amazon-books: {data: amazon-books, rows: 1000}
  clothing: {data: clothing, rows: 3000}
  yelp: {data: yelp, rows: 2500}
  newsgroups-a: shifts/newsgroups-a.csv
  newsgroups-b: shifts/newsgroups-b.csv
  spam-sms: shifts/spam-sms.csv
  spam-youtube: shifts/spam-youtube.csv
  topics-english: shifts/topics-english.csv
  topics-german: shifts/topics-german.csv
  topics-chinese: shifts/topics-chinese.csv
  topics-hindi: shifts/topics-hindi.csv
  pacs-photo: shifts/pacs-photo
  pacs-art: shifts/pacs-art
  pacs-cartoon: shifts/pacs-cartoon
  pacs-sketch: shifts/pacs-sketch
pairs:
  - amazon-kitchen:amazon-books
  - clothing:yelp
  - newsgroups-a:newsgroups-b
  - newsgroups-b:newsgroups-a
  - spam-sms:spam-youtube
  - spam-youtube:spam-sms
  - topics-english:topics-german
  - topics-english:topics-chinese
  - topics-english:topics-hindi
  - pacs-photo:pacs-art
  - pacs-photo:pacs-cartoon
  - pacs-photo:pacs-sketch
  - pacs-sketch:pacs-photo
