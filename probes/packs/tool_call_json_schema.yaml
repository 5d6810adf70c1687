# Each probe gives a `schema` and a `value` that fits it. They keep to the keywords that Moonshot's
# decoder supports. The ticket makes every request fresh, also where the value cannot be.
suite: tool_call_json_schema
description: Dictated arguments come back exactly, over every family of JSON Schema.
defaults:
  lane: tools
  modes: either
  values:
    arguments: {ticket: <<code9>>, value: <<value>>}
    parameters:
      type: object
      properties: {ticket: {type: string}, value: <<schema>>}
      required: [ticket, value]
      additionalProperties: false
  prompt: "Call submit with exactly these arguments: <<json:arguments>>"
  expect:
    calls: [{name: submit, arguments: <<arguments>>}]
  variants:
    required:
      needs: [tools, tool_choice_required]
      tools: [{name: submit, parameters: <<parameters>>, strict: true}]
      request: {tool_choice: required}
    auto:
      needs: [tools]
      tools: [{name: submit, parameters: <<parameters>>}]
      request: {tool_choice: auto}
probes:
  - id: basic.string
    description: A string.
    values:
      schema: {type: string}
      value: <<word>> <<code>>
  - id: basic.digit_string
    description: A string of digits, with a leading zero.
    values:
      schema: {type: string}
      value: "0<<digits>>"
  - id: basic.integer
    description: An integer.
    values:
      schema: {type: integer}
      value: <<number>>
  - id: basic.number
    description: A decimal number.
    values:
      schema: {type: number}
      value: 12.75
  - id: basic.true
    description: The boolean true.
    values:
      schema: {type: boolean}
      value: true
  - id: basic.false
    description: The boolean false.
    values:
      schema: {type: boolean}
      value: false
  - id: basic.null
    description: A null.
    values:
      schema: {type: "null"}
      value: null
  - id: basic.array
    description: An array of strings.
    values:
      schema: {type: array, items: {type: string}}
      value: [<<word1>>, <<word2>>, <<word3>>]
  - id: basic.empty_array
    description: An empty array.
    values:
      schema: {type: array, items: {type: integer}}
      value: []
  - id: basic.object
    description: An object.
    values:
      schema: {type: object, properties: {city: {type: string}, floor: {type: integer}}, required: [city, floor]}
      value: {city: <<city>>, floor: <<number>>}

  - id: type_list.string_or_null
    description: A nullable string, given as a string.
    values:
      schema: {type: [string, "null"]}
      value: <<word>>
  - id: type_list.null_chosen
    description: A nullable integer, given as null.
    values:
      schema: {type: [integer, "null"]}
      value: null
  - id: type_list.integer_chosen
    description: A string or an integer, given as an integer.
    values:
      schema: {type: [string, integer]}
      value: <<number>>
  - id: type_list.digits_chosen
    description: An integer or a string, given as a string of digits.
    values:
      schema: {type: [integer, string]}
      value: <<digits>>
  - id: type_list.array_or_null
    description: A nullable array. Moonshot refuses `items` beside a list of types.
    values:
      schema: {type: [array, "null"]}
      value: [<<number1>>, <<number2>>]

  - id: enum.strings
    description: One of several strings.
    values:
      schema: {type: string, enum: [<<word1>>, <<word2>>, <<word3>>]}
      value: <<word2>>
  - id: enum.integers
    description: One of several integers.
    values:
      schema: {type: integer, enum: [<<number1>>, <<number2>>, <<number3>>]}
      value: <<number3>>
  - id: enum.decimals
    description: One of several decimals.
    values:
      schema: {type: number, enum: [0.25, 0.5, 1.5]}
      value: 0.5
  - id: enum.shared_prefix
    description: An enum member that another one starts with.
    values:
      schema: {type: string, enum: [<<word>>, <<word>>_all, <<word>>_all_now]}
      value: <<word>>_all
  - id: enum.chinese
    description: An enum of Chinese words.
    values:
      schema: {type: string, enum: [<<chinese1>>, <<chinese2>>]}
      value: <<chinese2>>
  - id: enum.in_array
    description: An array of enum members.
    values:
      schema: {type: array, items: {type: string, enum: [read, write, admin]}}
      value: [write, read]

  - id: required.all
    description: An object whose properties are all required.
    values:
      schema: {type: object, properties: {name: {type: string}, size: {type: integer}, open: {type: boolean}}, required: [name, size, open]}
      value: {name: <<word>>, size: <<number>>, open: true}
  - id: required.optional_omitted
    description: An optional property left out.
    values:
      schema: {type: object, properties: {name: {type: string}, note: {type: string}}, required: [name]}
      value: {name: <<word>>}
  - id: required.optional_given
    description: An optional property given.
    values:
      schema: {type: object, properties: {name: {type: string}, note: {type: string}}, required: [name]}
      value: {name: <<word1>>, note: <<word2>>}
  - id: required.none
    description: An empty object where nothing is required.
    values:
      schema: {type: object, properties: {note: {type: string}}}
      value: {}
  - id: required.keyword_names
    description: Properties named like schema keywords.
    values:
      schema: {type: object, properties: {type: {type: string}, items: {type: integer}, title: {type: string}}, required: [type, items, title]}
      value: {type: <<word1>>, items: <<number>>, title: <<word2>>}

  - id: additional.closed
    description: An object closed to other properties.
    values:
      schema: {type: object, properties: {name: {type: string}}, required: [name], additionalProperties: false}
      value: {name: <<word>>}
  - id: additional.open
    description: An undeclared property in an open object.
    values:
      schema: {type: object, properties: {name: {type: string}}, required: [name], additionalProperties: true}
      value: {name: <<word>>, extra: <<number>>}
  - id: additional.integer_map
    description: A map of integers.
    values:
      schema: {type: object, additionalProperties: {type: integer}}
      value: {<<word1>>: <<number1>>, <<word2>>: <<number2>>}
  - id: additional.array_map
    description: A map of arrays.
    values:
      schema: {type: object, additionalProperties: {type: array, items: {type: string}}}
      value: {<<word1>>: [<<city1>>, <<city2>>], <<word2>>: []}

  - id: any_of.first
    description: The first branch of an anyOf.
    values:
      schema: {anyOf: [{type: string}, {type: integer}]}
      value: <<word>>
  - id: any_of.last
    description: The last branch of an anyOf.
    values:
      schema: {anyOf: [{type: string}, {type: boolean}, {type: integer}]}
      value: <<number>>
  - id: any_of.null
    description: The null branch of an anyOf.
    values:
      schema: {anyOf: [{type: string}, {type: "null"}]}
      value: null
  - id: any_of.one_or_many
    description: A string or an array, given as an array.
    values:
      schema: {anyOf: [{type: string}, {type: array, items: {type: string}}]}
      value: [<<word1>>, <<word2>>]
  - id: any_of.objects
    description: One of two object shapes.
    values:
      schema: {anyOf: [{type: object, properties: {path: {type: string}}, required: [path]}, {type: object, properties: {port: {type: integer}}, required: [port]}]}
      value: {port: <<number>>}
  - id: any_of.mixed_items
    description: An array of mixed types.
    values:
      schema: {type: array, items: {anyOf: [{type: integer}, {type: string}, {type: boolean}]}}
      value: [<<number>>, <<word>>, false]

  - id: range.integer
    description: An integer within bounds.
    values:
      schema: {type: integer, minimum: 100, maximum: 999}
      value: <<number>>
  - id: range.at_maximum
    description: An integer at its upper bound.
    values:
      schema: {type: integer, minimum: 1, maximum: <<number>>}
      value: <<number>>
  - id: range.negative
    description: An integer within negative bounds.
    values:
      schema: {type: integer, minimum: -90, maximum: -10}
      value: -42
  - id: range.decimal
    description: A decimal within bounds.
    values:
      schema: {type: number, minimum: 0, maximum: 1}
      value: 0.625
  - id: range.string_length
    description: A string of a fixed length.
    values:
      schema: {type: string, minLength: 7, maxLength: 7}
      value: <<code>>
  - id: range.array_length
    description: An array of bounded length.
    values:
      schema: {type: array, items: {type: integer}, minItems: 2, maxItems: 3}
      value: [<<number1>>, <<number2>>, <<number3>>]

  - id: number.zero
    description: Zero.
    values:
      schema: {type: integer}
      value: 0
  - id: number.negative_decimal
    description: A negative decimal.
    values:
      schema: {type: number}
      value: -273.15
  - id: number.small_exponent
    description: A number with a negative exponent.
    values:
      schema: {type: number}
      value: 2.5e-7
  - id: number.large_exponent
    description: A number with a positive exponent.
    values:
      schema: {type: number}
      value: 2.5e+20  # Exact as a float, so the model may also write it out in full.
  - id: number.timestamp
    description: An integer beyond 32 bits.
    values:
      schema: {type: integer}
      value: 1767225600123

  - id: description.plain
    description: A property with a description.
    values:
      schema: {type: string, description: The name of the city.}
      value: <<city>>
  - id: description.awkward
    description: A description with quotes, a newline and Chinese.
    values:
      schema: {type: string, description: "The \"short\" name.\n城市名称"}
      value: <<chinese>>
  - id: description.as_property
    description: A property that is itself named description.
    values:
      schema: {type: object, properties: {description: {type: string, description: What it is.}}, required: [description]}
      value: {description: <<word>>}

  - id: id.root
    description: A schema with an $id.
    values:
      schema: {type: string}
      value: <<word>>
      parameters:
        $id: "https://example.com/submit"
  - id: id.with_defs
    description: An $id beside $defs.
    values:
      schema: {$ref: "#/$defs/size"}
      value: <<number>>
      parameters:
        $id: "https://example.com/submit"
        $defs: {size: {type: integer}}

  - id: defs.unused
    description: $defs that nothing refers to.
    values:
      schema: {type: string}
      value: <<word>>
      parameters:
        $defs: {spare: {type: integer}}
  - id: defs.enum
    description: An enum in $defs.
    values:
      schema: {$ref: "#/$defs/level"}
      value: high
      parameters:
        $defs: {level: {type: string, enum: [low, high]}}

  - id: ref.object
    description: A reference to an object.
    values:
      schema: {$ref: "#/$defs/point"}
      value: {x: <<number1>>, y: <<number2>>}
      parameters:
        $defs: {point: {type: object, properties: {x: {type: integer}, y: {type: integer}}, required: [x, y]}}
  - id: ref.used_twice
    description: One definition used twice.
    values:
      schema: {type: object, properties: {from: {$ref: "#/$defs/city"}, to: {$ref: "#/$defs/city"}}, required: [from, to]}
      value: {from: <<city1>>, to: <<city2>>}
      parameters:
        $defs: {city: {type: string}}
  - id: ref.chained
    description: A definition that refers to another.
    values:
      schema: {$ref: "#/$defs/route"}
      value: [<<city1>>, <<city2>>]
      parameters:
        $defs: {route: {type: array, items: {$ref: "#/$defs/city"}}, city: {type: string}}
  - id: ref.in_any_of
    description: A reference inside an anyOf.
    values:
      schema: {anyOf: [{$ref: "#/$defs/user"}, {type: "null"}]}
      value: {name: <<word>>}
      parameters:
        $defs: {user: {type: object, properties: {name: {type: string}}, required: [name]}}

  - id: nesting.deep_objects
    description: Objects three deep.
    values:
      schema: {type: object, properties: {a: {type: object, properties: {b: {type: object, properties: {c: {type: string}}, required: [c]}}, required: [b]}}, required: [a]}
      value: {a: {b: {c: <<word>>}}}
  - id: nesting.array_of_objects
    description: An array of objects.
    values:
      schema: {type: array, items: {type: object, properties: {item: {type: string}, count: {type: integer}}, required: [item, count]}}
      value: [{item: <<word1>>, count: <<number1>>}, {item: <<word2>>, count: <<number2>>}]
  - id: nesting.matrix
    description: An array of arrays.
    values:
      schema: {type: array, items: {type: array, items: {type: integer}}}
      value: [[<<number1>>, <<number2>>], [], [<<number3>>]]

  - id: recursion.list
    description: A linked list that ends in null.
    values:
      schema: {$ref: "#/$defs/node"}
      value: {name: <<word1>>, next: {name: <<word2>>, next: null}}
      parameters:
        $defs: {node: {type: object, properties: {name: {type: string}, next: {anyOf: [{$ref: "#/$defs/node"}, {type: "null"}]}}, required: [name, next]}}
  - id: recursion.tree
    description: A tree that ends in empty arrays.
    values:
      schema: {$ref: "#/$defs/node"}
      value: {name: <<word1>>, children: [{name: <<word2>>, children: []}]}
      parameters:
        $defs: {node: {type: object, properties: {name: {type: string}, children: {type: array, items: {$ref: "#/$defs/node"}}}, required: [name, children]}}
  - id: recursion.root
    description: A schema that refers to its own root.
    values:
      schema: {anyOf: [{$ref: "#"}, {type: "null"}]}
      value: {ticket: <<code>>, value: null}
