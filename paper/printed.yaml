# The figures printed in Wu and Chockchowwat, "Step Out of Your Comfort Zone".
# Table 1 gives D = 16, N = 10 twice. These are the ones from its block on N.
table1:
  columns: [model, dim, n, printed_hr, printed_ndcg]
  rows:
    - [diffnet, 16, 5, 0.2276, 0.1779]
    - [diffnet, 16, 10, 0.3317, 0.2083]
    - [diffnet, 32, 10, 0.3337, 0.2075]
    - [svdpp, 16, 5, 0.1868, 0.1389]
    - [svdpp, 16, 10, 0.2631, 0.1511]
    - [svdpp, 32, 10, 0.2727, 0.1632]
    - [pinsage, 16, 5, 0.2099, 0.1536]
    - [pinsage, 16, 10, 0.3065, 0.1868]
    - [pinsage, 32, 10, 0.2958, 0.1779]
table2:
  columns: [data, graph, printed_edges, printed_lambda1]
  rows:
    - [Yelp, Real, 129455, 80.42]
    - [Yelp, Stars, 129455, 357.53]
    - [Yelp, Next-K, 129455, 16.18]
    - [Yelp, Erdős–Rényi, 129455, 16.16]
    - [Yelp, Barabási–Albert, 137040, 43.54]
    - [CA-HepTh, Real, 24827, 31.03]
    - [CA-HepTh, Stars, 24827, 156.40]
    - [CA-HepTh, Next-K, 24827, 6.00]
    - [CA-HepTh, Erdős–Rényi, 24827, 6.97]
    - [CA-HepTh, Barabási–Albert, 25905, 20.52]
table3:
  columns: [model, alpha, printed_edges, printed_hr, printed_ndcg, printed_lambda1]
  rows:
    - [diffnet, 3.0, 18140, 0.2077, 0.1375, 77.10]
    - [diffnet, 2.0, 17078, 0.2113, 0.1378, 74.50]
    - [diffnet, 1.0, 19757, 0.2376, 0.1455, 71.09]
    - [diffnet, 0.0, 16405, 0.2653, 0.1645, 71.03]
    - [diffnet, -1.0, 18955, 0.2839, 0.1733, 70.42]
    - [diffnet, -2.0, 16590, 0.3098, 0.1792, 66.28]
    - [diffnet, -3.0, 16792, 0.3044, 0.1811, 63.55]
    - [diffnet, null, 17217, 0.3317, 0.2083, 58.97]
    - [svdpp, null, 17685, 0.2631, 0.1531, 58.63]
    - [pinsage, null, 16338, 0.3065, 0.1868, 60.83]
