# The paper's Yelp data, in the split that Wu et al. (2019) published.
name: yelp
reader: yelp
files: [yelp.links, yelp.train.rating, yelp.val.rating, yelp.test.rating]
url: https://raw.githubusercontent.com/PeiJieSun/diffnet/cad45d58cc4667bcaa787c8601871eb18963f47a/diffnet-tensorflow-v1-python3/data/yelp
downloads:
  - file: yelp.links
    sha256: c15e94ee0dd50899eff283d2d08f6b9701abad888750cffcd17a0e142edf4613
  - file: yelp.train.rating
    sha256: 7870b0889831108633e1ca3bbdaf8c56ebe7b68f282ebc0030f05e49eca1b478
  - file: yelp.val.rating
    sha256: dd2b45c434af3e10ffa26974507f6365b50ab55be163be4dd840da3df8e855eb
  - file: yelp.test.rating
    sha256: 794644f954a5afd53e719bc42d5d2b08a26ef6f93575c1eceb47b2f482154385
