description: Reviews of kitchen goods, 2 classes
credit: Rated by Amazon's reviewers; collected by Blitzer et al. 2007
files:
  positive.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/kitchen_%26_housewares/positive.review
    sha256: 90ebec2b5a6ac040e16836c32b8efbd92ce98804b916c6367f7ade3b8d536798
  negative.review:
    url: https://raw.githubusercontent.com/lorenzoritter/domainadaption/f35a75418ea0ecf75dd85237bfcf68c224533747/sorted_data_acl/kitchen_%26_housewares/negative.review
    sha256: 0ad1fa1f4539b47933fcef01be674b1246d1dc01403197c1439004cbaf4b543e
