// LLVM Machine IR. Run `make grammar` after a change.
//
// The grammar is line-oriented: a body is a flat list of statements, and blocks and bundles are
// left to the reader. A keystroke then reparses one line, and any statement can be parsed alone.
// YAML values and the embedded IR module are opaque lines.

import { draftRules } from "./draft.js";

const commaList = (rule) => seq(rule, repeat(seq(",", rule)));

const QUOTED = /"[^"\n]*"/;
// llc prints block names unquoted, whatever they hold.
const NAME = /[^\s,(){}\[\]<>:;"=]+/;
const IR_NAME = choice(/[-\w.$]+/, QUOTED);
const numbered = (prefix) => token(seq(prefix, /\d+/, optional(seq(".", optional(NAME)))));

const NODE_ATTACHMENTS = [
  "pre-instr-symbol",
  "post-instr-symbol",
  "heap-alloc-marker",
  "pcsections",
  "mmra",
  "deactivation-symbol",
];
const NUMBER_ATTACHMENTS = ["cfi-type", "debug-instr-number"];

export default grammar({
  name: "mir",
  extras: ($) => [/[ \t\r\uFEFF]/, $.inline_comment],

  rules: {
    source_file: ($) => choice(seq(optional($._top), repeat(seq("\n", optional($._top)))), $._draft),
    _top: ($) => choice($.ir_module, $.body, $.entry, $.item, $._marker),

    // A line break, with any blank lines, that leads to an indented line.
    _indent: (_) => /(\n[ \t\r]*)*\n[ \t]+/,
    _continued: ($) => seq($._indent, optional($._yaml_text)),
    _marker: ($) =>
      seq(
        choice($.yaml_comment, seq(choice($.document_start, $.document_end), optional($.yaml_comment))),
        repeat($._continued),
      ),
    document_start: (_) => "---",
    document_end: (_) => "...",
    yaml_comment: (_) => /#[^\n]*/,

    ir_module: ($) => seq($.document_start, $._literal, repeat(seq($._indent, optional($.ir_line)))),
    ir_line: (_) => /[^\s][^\n]*/,
    _literal: ($) => seq(alias(/\|[-+\d]*/, "|"), optional($.yaml_comment)),

    entry: ($) => seq(alias($.identifier, $.key), ":", optional($._yaml_text), repeat($._continued)),
    item: ($) => seq("-", optional($._yaml_text), repeat($._continued)),
    _yaml_text: ($) => choice($.yaml_comment, $.value),
    value: (_) => /[^\s#][^\n]*/,

    body: ($) =>
      seq(
        alias("body", $.key),
        ":",
        optional($._literal),
        repeat(seq($._indent, optional($._statements), optional(choice($.comment, $.yaml_comment)))),
      ),
    // llc also takes a statement straight after a label or a brace.
    _statements: ($) => choice($._statement, seq($.block_label, optional($._statement))),
    _statement: ($) =>
      choice($.successors, $.liveins, seq($.bundle_end, optional($._instructions)), $._instructions),
    _instructions: ($) => seq($.instruction, optional(seq($.bundle_start, optional($.instruction)))),
    comment: (_) => /;[^\n]*/,
    inline_comment: (_) => /\/\*([^*\n]|\*+[^*\/\n])*\*+\//,

    block_label: ($) =>
      seq($.block_name, optional(seq("(", commaList(optional($.block_attribute)), ")")), ":"),
    block_name: (_) => numbered("bb."),
    block_attribute: ($) => repeat1(choice($.identifier, $.integer, $.ir_block)),

    successors: ($) => seq("successors", ":", optional(commaList($.successor))),
    successor: ($) => seq($.block_ref, optional(seq("(", $.integer, ")"))),
    liveins: ($) => seq("liveins", ":", optional(commaList($.livein))),
    livein: ($) => seq($.physical_register, optional(seq(":", $.integer))),

    instruction: ($) =>
      seq(
        optional($.definitions),
        repeat($.instruction_flag),
        alias(choice($.identifier, $._word), $.opcode),
        optional(choice($._operands, $._attachments)),
        optional(seq("::", optional(commaList($.memory_operand)))),
      ),
    _operands: ($) => seq($._operand, repeat(seq(",", $._operand)), optional(seq(",", optional($._attachments)))),
    // Any lower-case word may be a flag, so that flags of later LLVM versions parse.
    instruction_flag: ($) => prec(1, $._word),
    _word: (_) => /[a-z][a-z-]*/,
    definitions: ($) => seq(commaList($.register_operand), optional(","), "="),
    bundle_start: (_) => "{",
    bundle_end: (_) => "}",

    // llc needs no comma after a number, and skips one stray token where it looks for the line's end.
    _attachments: ($) =>
      choice(
        seq(alias($._node_attachment, $.attachment), optional(seq(",", optional($._more_attachments)))),
        seq(alias($._number_attachment, $.attachment), optional(","), optional($._more_attachments)),
        seq(alias($._location, $.attachment), optional(",")),
      ),
    _more_attachments: ($) => choice($._attachments, $.skipped),
    _node_attachment: ($) => seq(choice(...NODE_ATTACHMENTS), choice($.metadata, $.mc_symbol, $.global)),
    _number_attachment: ($) => seq(choice(...NUMBER_ATTACHMENTS), $.integer),
    _location: ($) => seq("debug-location", $.metadata),
    skipped: ($) =>
      choice($.physical_register, $.virtual_register, $.integer, $.block_ref, $.global, $.identifier),

    _operand: ($) => choice($._plain_operand, $.flagged_operand),
    flagged_operand: ($) => seq("target-flags", $.arguments, $._plain_operand),
    _plain_operand: ($) =>
      choice($.register_operand, $.integer, $.block_ref, $.address, $.metadata, $.named_operand),

    register_operand: ($) =>
      seq(
        repeat($.register_flag),
        choice($.physical_register, $.virtual_register, $.no_register),
        optional($.subregister),
        optional(seq(":", alias(choice($.identifier, "_"), $.register_class))),
        repeat($.arguments),
      ),
    register_flag: (_) =>
      choice(
        "implicit",
        "implicit-def",
        "def",
        "dead",
        "killed",
        "undef",
        "internal",
        "early-clobber",
        "debug-use",
        "renamable",
      ),
    // Register 0 has an empty name, so llc reads a lone `$` as `$noreg`.
    physical_register: (_) => /\$[-\w]*/,
    virtual_register: (_) => /%[-\w$]+/,
    no_register: (_) => "_",
    subregister: (_) => /\.\w+/,

    address: ($) =>
      seq(
        choice(
          $.global,
          $.external_symbol,
          $.mc_symbol,
          $.stack_object,
          $.constant_pool_index,
          $.jump_table_index,
          $.subregister_index,
        ),
        optional($.offset),
      ),
    offset: ($) => seq(choice("+", "-"), $.integer),

    // Register masks, `i32 5`, `intpred(eq)`, and CFI directives such as `offset $lr`.
    named_operand: ($) =>
      seq(
        $.identifier,
        optional(choice(seq($.arguments, optional($.offset)), $._literal_value)),
      ),
    _literal_value: ($) => choice($.integer, $.float, $.identifier, $.physical_register, $.mc_symbol),

    metadata: ($) =>
      choice(
        $.metadata_ref,
        seq(optional("distinct"), $.metadata_name, $.arguments),
        seq("!{", repeat($._token), "}"),
      ),

    memory_operand: ($) => seq("(", repeat1($._token), ")"),
    arguments: ($) => seq("(", repeat($._token), ")"),
    _token: ($) =>
      choice(
        $.identifier,
        $.integer,
        $.float,
        $.string,
        $.physical_register,
        $.global,
        $.external_symbol,
        $.stack_object,
        $.ir_value,
        $.ir_block,
        $.quoted_ir,
        $.metadata_ref,
        $.metadata_name,
        $.arguments,
        seq("!{", repeat($._token), "}"),
        ...",:+-<>|!",
      ),

    block_ref: (_) => numbered("%bb."),
    stack_object: (_) => numbered(choice("%stack.", "%fixed-stack.")),
    constant_pool_index: (_) => /%const\.\d+/,
    jump_table_index: (_) => /%jump-table\.\d+/,
    subregister_index: (_) => /%subreg\.\w+/,
    ir_value: (_) => token(seq("%ir.", IR_NAME)),
    ir_block: (_) => token(seq("%ir-block.", choice(IR_NAME, "<badref>"))),
    global: (_) => token(seq("@", IR_NAME)),
    external_symbol: (_) => token(seq("&", IR_NAME)),
    mc_symbol: (_) => token(seq("<mcsymbol ", optional(choice(QUOTED, /[^>"\n]+/)), ">")),
    metadata_ref: (_) => /!\d+|<0x[0-9a-f]+>/,
    metadata_name: (_) => /![A-Za-z_][-\w.]*/,
    quoted_ir: (_) => /`[^`\n]*`/,
    string: (_) => QUOTED,
    integer: (_) => /-?\d+|0[xX][0-9a-fA-F]+/,
    float: (_) => /-?\d+\.\d*([eE][-+]?\d+)?|0x[HKLMR][0-9a-fA-F]+/,
    identifier: (_) => /[A-Za-z_][-\w.$]*/,

    ...draftRules([...NODE_ATTACHMENTS, ...NUMBER_ATTACHMENTS, "debug-location"]),
  },
});
