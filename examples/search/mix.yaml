calls:
  - {tool: search_indexed, arguments: {word: river7}, weight: 9}
  - {tool: search_linear, arguments: {word: river7}}
