# HetRec 2011 Last.fm, by Cantador, Brusilovsky and Kuflik. For non-commercial use only.
name: lastfm
reader: lastfm
files: [user_artists.dat, user_friends.dat, user_taggedartists.dat, tags.dat, artists.dat]
url: https://files.grouplens.org/datasets/hetrec2011
downloads:
  - file: hetrec2011-lastfm-2k.zip
    sha256: 6738f48195667ff03caaab4d32ca9a3133d8cc026b7c3cdaf6ce1010e913c59c
