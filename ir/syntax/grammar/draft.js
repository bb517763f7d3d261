// One line of a body as far as it is typed, for the features that must work while it is.
//
// These rules arrange the tokens of grammar.js and take any text, so the result never depends on error
// recovery. All of them are hidden: the tree is a flat row of tokens, each named for its role.

export const draftRules = (attachmentNames) => ({
  // No file starts with this character. drafts.py puts it before the line.
  _draft: ($) =>
    seq(
      "\x01",
      choice(
        alias($._removed, $.comment),
        seq(optional($._margin), optional($._draft_line), optional(choice($.comment, $.yaml_comment))),
      ),
    ),
  // What dumps put before a statement: a diff's sign, and a slot index.
  _removed: (_) => token.immediate(/-[^\n]*/),
  _margin: (_) => /\+|\+?\d+B/,

  _draft_line: ($) =>
    choice($._draft_statements, seq($._draft_label, optional(seq(":", optional($._draft_statements))))),
  _draft_label: ($) =>
    seq($.block_name, repeat(choice($._atom, $.identifier, $.virtual_register, "(", ")", ","))),
  _draft_statements: ($) =>
    choice(
      seq(alias(choice("successors", "liveins"), $.list_name), repeat($._in_slots)),
      seq($._draft_instruction, repeat($._draft_brace)),
      repeat1($._draft_brace),
    ),
  _draft_brace: ($) => seq(choice($.bundle_start, $.bundle_end), optional($._draft_instruction)),

  _draft_instruction: ($) =>
    choice(
      $._draft_operation,
      seq(
        choice($._piece, $.register_flag),
        repeat($._in_slots),
        optional(seq(alias("=", $.equals), optional(choice($._draft_operation, $._draft_rest)))),
      ),
    ),
  _draft_operation: ($) =>
    seq(
      repeat($.instruction_flag),
      alias(choice($.identifier, $._word), $.opcode),
      repeat(choice($._in_slots, "=")),
      optional(seq(alias("::", $.memory_start), repeat($._enclosed))),
    ),
  _draft_rest: ($) => seq($._piece, repeat($._enclosed)),

  _register: ($) =>
    prec.right(
      seq(
        choice($.physical_register, $.virtual_register, $.no_register),
        optional($.subregister),
        optional(seq(":", optional(alias(choice($.identifier, "_"), $.register_class)))),
      ),
    ),
  _group: ($) =>
    prec.right(
      choice(
        seq("(", repeat($._enclosed), optional(")")),
        seq("!{", repeat($._enclosed), optional("}")),
      ),
    ),
  _in_slots: ($) =>
    choice($._piece, $.identifier, $.register_flag, $.attachment_name, alias(",", $.separator)),
  _enclosed: ($) =>
    choice($._piece, alias(choice($.identifier, $.register_flag, $.attachment_name), $.identifier), ",", "="),
  _piece: ($) => choice($._atom, $._register, $._group, ":"),
  _atom: ($) =>
    choice(
      $.integer,
      $.float,
      $.string,
      $.block_ref,
      $.stack_object,
      $.constant_pool_index,
      $.jump_table_index,
      $.subregister_index,
      $.ir_value,
      $.ir_block,
      $.global,
      $.external_symbol,
      $.mc_symbol,
      $.metadata_ref,
      $.metadata_name,
      $.quoted_ir,
      $.prefix,
      $.open_string,
      $.open_comment,
      $.dumped_mask,
      $.dumped_asm_operand,
      $.stray,
    ),

  attachment_name: (_) => choice(...attachmentNames),
  prefix: (_) => /%(bb|stack|fixed-stack|const|jump-table|subreg|ir|ir-block)\./,
  open_string: (_) => /"[^"\n]*|`[^`\n]*|<mcsymbol [^>\n]*/,
  open_comment: (_) => /\/\*([^*\n]|\*+[^*\/\n])*\**/,
  dumped_mask: (_) => /<regmask[^>\n]*>?/,
  dumped_asm_operand: (_) => /\$\d+:\[[^\]\n]*\]/,
  // Last, so that any other token of one character wins.
  stray: (_) => /\S/,
});
