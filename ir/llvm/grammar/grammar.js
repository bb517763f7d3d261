// LLVM IR. Run `make grammar` after a change.
//
// A file is a flat list of statements: a function's header, its labels, its instructions and its closing
// brace are siblings, so any statement can be parsed alone. The grammar is strict about punctuation and
// operands, which have not changed in years. It is tolerant of flags, attributes and metadata fields, of
// which every release adds some: any word will do there, and ir/llvm/keywords.py knows the real ones.
//
// The children of an instruction are flat too. A value has the type that was written last before it.

const list = (rule) => seq(rule, repeat(seq(",", rule)));
const within = (open, rule, close) => seq(open, optional(list(rule)), close);
const oneOf = (words) => (words.includes(" ") ? choice(...words.split(/\s+/)) : words);

const QUOTED = /"[^"]*"/;
const NAME = choice(/[-\w.$]+/, /"[^"\n]*"/);
const METADATA_NAME = /[-a-zA-Z_.$\\][-\w.$\\]*/;
// With its `=`, a definition cannot be taken for an operand of the statement before it.
const defined = (sigil, name = NAME) => token(seq(sigil, name, /\s*=/));

const BINARY = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem";
const CASTS = `trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast
  addrspacecast`;

export default grammar({
  name: "llvm_ir",
  extras: ($) => [/[\s\uFEFF]/, $.comment],
  word: ($) => $.word,

  rules: {
    source_file: ($) => repeat($._statement),
    _statement: ($) =>
      choice(
        $.instruction,
        $.label,
        $.debug_record,
        $.function_header,
        $.function_end,
        $.variable,
        $.type_definition,
        $.attribute_group,
        $.metadata_definition,
        $.comdat_definition,
        $.directive,
      ),

    // Top level

    function_header: ($) =>
      choice(
        seq("define", $._signature, repeat($._function_attachment), "{"),
        seq("declare", repeat($._function_attachment), $._signature),
      ),
    _signature: ($) =>
      seq(
        repeat($.attribute),
        $.type,
        $.global,
        $.parameters,
        repeat(choice($.attribute, $.function_data)),
      ),
    parameters: ($) => within("(", choice($.parameter, "..."), ")"),
    parameter: ($) => seq($._parameter_type, repeat($.attribute), optional($.local)),
    _parameter_type: ($) => choice($.type, alias(choice("metadata", "label"), $.type)),
    function_data: ($) => seq(oneOf("prefix prologue personality"), $._typed),
    _function_attachment: ($) => alias($.bare_attachment, $.attachment),
    bare_attachment: ($) => seq(alias($._metadata_name, $.kind), $.metadata),
    function_end: (_) => "}",

    variable: ($) =>
      prec.right(
        seq(
          alias(defined("@"), $.name),
          repeat($.attribute),
          choice(
            seq(alias(oneOf("global constant"), $.keyword), $.type, optional($._value)),
            seq(alias(oneOf("alias ifunc"), $.keyword), $.type, ",", choice($._typed, $._expression)),
          ),
          repeat(choice(seq(",", $.attribute), $.attribute, $.attachment)),
        ),
      ),
    type_definition: ($) => seq(alias($._result, $.name), "type", choice("opaque", $.type)),
    attribute_group: ($) =>
      seq("attributes", alias($._group, $.name), "=", "{", repeat($.attribute), "}"),
    metadata_definition: ($) =>
      seq(alias(defined("!", choice(/\d+/, METADATA_NAME)), $.name), alias($._node, $.metadata)),
    comdat_definition: ($) => seq(alias(defined("$"), $.name), "comdat", $.word),
    directive: ($) =>
      choice(
        seq(choice("source_filename", seq("target", oneOf("triple datalayout"))), "=", $.string),
        seq("module", "asm", $.string),
        seq("uselistorder", choice($._typed, $._target), ",", within("{", $._integer, "}")),
        seq("uselistorder_bb", $.global, ",", $.local, ",", within("{", $._integer, "}")),
        seq(defined("^", /\d+/), $._key, choice($._integer, $._parenthesised)),
      ),

    // Instructions

    label: ($) => $._key,
    debug_record: ($) => seq(alias(/#dbg_\w+/, $.opcode), within("(", $._metadata_operand, ")")),
    instruction: ($) => seq(optional(alias($._result, $.name)), $._operation, repeat($.attachment)),
    attachment: ($) => seq(alias(token(seq(",", /\s*!/, METADATA_NAME)), $.kind), $.metadata),

    _operation: ($) => {
      const op = (words, ...rest) => seq(alias(oneOf(words), $.opcode), ...rest);
      const flagged = (words, ...rest) => op(words, repeat(alias($.word, $.attribute)), ...rest);
      const [one, two] = [$._typed, seq($._typed, ",", $._typed)];
      const indices = repeat1(seq(",", alias($._integer, $.index)));
      const alignment = seq(",", alias($._alignment, $.attribute));
      const ordering = seq(repeat(alias($.ordering, $.attribute)), optional(alignment));
      const unwind = seq("unwind", choice(seq("to", "caller"), $._target));
      const targets = within("[", $._target, "]");
      return choice(
        flagged(`${BINARY} icmp fcmp`, one, ",", $._value),
        flagged("fneg freeze resume", one),
        flagged(CASTS, one, "to", $.type),
        flagged("extractelement", two),
        flagged("select insertelement shufflevector", two, ",", one),
        op("extractvalue", one, indices),
        op("insertvalue", two, indices),
        flagged("phi", $.type, optional(list(seq("[", $._value, ",", alias($.local, $.block), "]")))),
        flagged(
          "alloca",
          $.type,
          optional(seq(",", one)),
          repeat(choice(alignment, seq(",", alias($._address_space, $.attribute)))),
        ),
        flagged("getelementptr", $.type, repeat1(seq(",", one))),
        flagged("load", $.type, ",", one, ordering),
        flagged("store atomicrmw", two, ordering),
        flagged("cmpxchg", two, ",", one, ordering),
        op("fence", repeat1(alias($.ordering, $.attribute))),
        op("va_arg", one, ",", $.type),
        seq(optional(alias(oneOf("tail musttail notail"), $.attribute)), op("call", $._call)),
        op("invoke", $._call, "to", $._target, "unwind", $._target),
        op("callbr", $._call, "to", $._target, targets),
        op("ret", choice(prec(1, alias("void", $.type)), one)),
        op("br", choice($._target, seq(one, ",", $._target, ",", $._target))),
        op("switch", one, ",", $._target, "[", repeat(seq(one, ",", $._target)), "]"),
        op("indirectbr", one, ",", targets),
        op("unreachable"),
        op("landingpad", $.type, optional("cleanup"), repeat(seq(oneOf("catch filter"), one))),
        op("catchswitch", "within", $._value, targets, unwind),
        op("catchret", "from", $._value, "to", $._target),
        op("cleanupret", "from", $._value, unwind),
        op("catchpad cleanuppad", "within", $._value, within("[", $._argument, "]")),
      );
    },
    ordering: ($) => seq($.word, optional($._parenthesised)),
    _target: ($) => seq("label", alias($.local, $.block)),
    _call: ($) =>
      seq(
        repeat($.attribute),
        $.type,
        choice($._value, $.inline_assembly),
        within("(", choice($._argument, "..."), ")"),
        repeat($.attribute),
        optional($.bundles),
      ),
    _argument: ($) =>
      choice(
        seq($.type, repeat($.attribute), $._value),
        seq(alias("metadata", $.type), alias($.wrapped, $.metadata)),
        seq(alias("label", $.type), $.local),
      ),
    wrapped: ($) => $._metadata_operand,
    bundles: ($) => seq("[", list(seq($.string, within("(", $._argument, ")"))), "]"),
    inline_assembly: ($) => seq("asm", repeat($.word), $.string, ",", $.string),

    // Attributes, and whatever else is a word with optional arguments: linkage, orderings, sections

    attribute: ($) =>
      prec.right(
        choice(
          seq($.word, optional(choice($._parenthesised, seq("=", $._integer)))),
          $._alignment,
          seq("cc", $._integer),
          seq($.string, optional(seq("=", $.string))),
          $._group,
        ),
      ),
    _alignment: ($) => seq("align", choice(seq(optional("="), $._integer), $._parenthesised)),
    _parenthesised: ($) =>
      seq("(", repeat(choice($._parenthesised, $.string, /[^\s()";]+/)), ")"),

    // Types

    type: ($) =>
      choice(
        $._scalar,
        oneOf("void ptr half bfloat float double fp128 x86_fp80 ppc_fp128 x86_amx x86_mmx token"),
        alias($.local, $.type_name),
        seq("[", $._integer, "x", $.type, "]"),
        seq("<", optional(seq("vscale", "x")), $._integer, "x", $.type, ">"),
        within("{", $.type, "}"),
        seq(within("<{", $.type, "}"), ">"),
        seq("target", "(", $.string, repeat(seq(",", choice($.type, $._integer))), ")"),
        seq($.type, within("(", choice($._parameter_type, "..."), ")")),
        seq($.type, choice("*", $._address_space)),
      ),
    _address_space: ($) => seq("addrspace", "(", choice($._integer, $.string), ")"),

    // Values

    _typed: ($) => seq($.type, $._value),
    _value: ($) => choice($.local, $.global, $.constant),
    constant: ($) =>
      choice(
        $._integer,
        $._float,
        token(seq("c", QUOTED)),
        oneOf("true false null none undef poison zeroinitializer"),
        within("[", $._typed, "]"),
        within("{", $._typed, "}"),
        seq(within("<{", $._typed, "}"), ">"),
        seq("<", list($._typed), ">"),
        seq("blockaddress", "(", $.global, ",", alias($.local, $.block), ")"),
        seq(oneOf("dso_local_equivalent no_cfi"), $.global),
        $._expression,
      ),
    _expression: ($) =>
      seq(
        oneOf(`${BINARY} ${CASTS} getelementptr icmp fcmp select extractelement insertelement shufflevector
          splat ptrauth`),
        repeat(choice($.word, seq("inrange", $._parenthesised))),
        within("(", seq(optional("inrange"), $.type, optional(seq($._value, optional(seq("to", $.type))))), ")"),
      ),

    // Metadata

    metadata: ($) => choice(/!\d+/, seq("!", $.string), /<0x[0-9a-fA-F]+>/, $._node),
    _node: ($) =>
      seq(
        optional("distinct"),
        choice(
          seq("!", within("{", choice($._metadata_operand, alias("null", $.constant)), "}")),
          seq(alias($._metadata_name, $.kind), within("(", $.field, ")")),
        ),
      ),
    _metadata_operand: ($) => choice($.metadata, $._typed),
    field: ($) => seq(optional(alias($._key, $.key)), $._field_value),
    _field_value: ($) =>
      choice($._metadata_operand, $.string, $.flags, seq("{", list(choice($.metadata, "null")), "}")),
    flags: ($) => seq(choice($.word, $._integer), repeat(seq("|", choice($.word, $._integer)))),

    // Tokens

    _scalar: (_) => /i\d+/,
    _integer: (_) => /-?\d+|[us]0x[0-9a-fA-F]+/,
    _float: (_) => /[-+]?\d+\.\d*([eE][-+]?\d+)?|0x[KLMHR]?[0-9a-fA-F]+/,
    word: (_) => /[a-zA-Z_]\w*/,
    string: (_) => QUOTED,
    local: (_) => token(seq("%", NAME)),
    global: (_) => token(seq("@", NAME)),
    _result: (_) => defined("%"),
    _key: (_) => token(seq(NAME, ":")),
    _group: (_) => /#\d+/,
    _metadata_name: (_) => token(seq("!", METADATA_NAME)),
    comment: (_) => token(choice(/;[^\n]*/, /\/\*([^*]|\*+[^*/])*\*+\//)),
  },
});
