description: The other standard methods on the aspect tuning pair, at 1,500 rows a domain
recipes: [naive, cdan, jmmd, mcc, mcd, swd, mdd, sliced-wasserstein, bnm, deepjdot, vat, entropy]
domains: [restaurants, laptops]
pairs: [restaurants:laptops]
baseline: naive
measures: [macro_f1]
overrides: {data.max_rows: 1500}
curve_points: 0
