description: The directory where the neighbourhood began, or its whole git work tree. Empty where there is none.

include:
  - ./
