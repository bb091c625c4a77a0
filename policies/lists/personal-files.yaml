description: The user's documents, downloads and media, apart from a workspace that lies among them.

include:
  - ~/{Desktop,Documents,Downloads,Music,Pictures,Videos,Dropbox,Nextcloud}

except:
  - ./
