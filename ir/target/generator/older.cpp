// Prints what one LLVM release calls its opcodes, registers and register classes.
// It keeps to the part of the MC layer that has not changed since LLVM 14.

#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

int main(int argc, char **argv) {
  InitializeAllTargetInfos();
  InitializeAllTargetMCs();
  for (int arg = 1; arg < argc; ++arg) {
    std::string triple = argv[arg], error;
    const Target *target = TargetRegistry::lookupTarget(triple, error);
    if (!target)
      continue;
    const MCInstrInfo *instrs = target->createMCInstrInfo();
    const MCRegisterInfo *regs = target->createMCRegInfo(triple);
    for (unsigned opcode = 0; opcode < instrs->getNumOpcodes(); ++opcode) {
      const MCInstrDesc &desc = instrs->get(opcode);
      outs() << triple << " opcodes " << instrs->getName(opcode) << ' ' << desc.getNumOperands();
#if LLVM_VERSION_MAJOR < 16
      outs() << ' ' << desc.getNumImplicitDefs() + desc.getNumImplicitUses() << '\n';
#else
      outs() << ' ' << desc.implicit_defs().size() + desc.implicit_uses().size() << '\n';
#endif
    }
    for (unsigned reg = 1; reg < regs->getNumRegs(); ++reg)
      outs() << triple << " registers $" << StringRef(regs->getName(reg)).lower() << '\n';
    for (const MCRegisterClass &rc : regs->regclasses())
      outs() << triple << " classes " << StringRef(regs->getRegClassName(&rc)).lower() << '\n';
  }
}
