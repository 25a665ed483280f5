# A raw dump of the Yelp Open Dataset, given by dataset.path.
name: yelp_open
reader: yelp_open
files:
  - yelp_academic_dataset_review.json
  - yelp_academic_dataset_user.json
  - yelp_academic_dataset_business.json
city: null
