// Answers questions with LLVM's real hooks, one line out for each line in. `oracle.py` asks.
#include "host.h"

#include "llvm/CodeGen/TargetSchedule.h"

#include <iostream>
#include <set>

namespace {

// Some scheduling predicates read a register operand as an immediate, or the reverse, and get
// a heap address or an uninitialised word. These stand for such leftovers: between them they
// set and clear each field of ARM's addressing modes.
constexpr uint32_t Leftovers[] = {0x7f3a0008, 0x7f3a4008, 0x7f3af108, 0x7f3a1008};

class Builder {
  Host &H;
  StringMap<unsigned> Opcodes, Registers;

  static unsigned find(const StringMap<unsigned> &Names, StringRef Name) {
    auto It = Names.find(Name);
    if (It == Names.end())
      fail("unknown name: " + Name);
    return It->second;
  }

  MachineMemOperand *memory(StringRef Word) {
    auto [Size, Alignment] = Word.split(':');
    LocationSize Bytes = Size == "?" ? LocationSize::beforeOrAfterPointer()
                                     : LocationSize::precise(std::stoull(Size.str()));
    return H.MF->getMachineMemOperand(MachinePointerInfo(), MachineMemOperand::MOLoad, Bytes,
                                      Align(std::stoull(Alignment.str())));
  }

public:
  explicit Builder(Host &H) : H(H) {
    for (unsigned I = 0; I < H.instrs().getNumOpcodes(); ++I)
      Opcodes[H.instrs().getName(I)] = I;
    Registers["$noreg"] = 0;
    for (unsigned I = 1; I < H.registers().getNumRegs(); ++I)
      Registers["$" + StringRef(H.registers().getName(I)).lower()] = I;
  }

  // An opcode, then operands: `$r0` is read, `=$r0` written, `~$r0` written and dead, `7` an
  // immediate, and `@8:4` a memory operand of 8 bytes (`?` if unknown), aligned to 4.
  MachineInstr *build(ArrayRef<StringRef> Words, uint32_t Leftover) {
    MachineFunction &MF = *H.MF;
    MachineInstr *MI = MF.CreateMachineInstr(H.instrs().get(find(Opcodes, Words[0])), DebugLoc(),
                                             /*NoImplicit=*/true);
    for (StringRef Word : Words.drop_front()) {
      bool IsDead = Word.consume_front("~");
      bool IsDef = IsDead || Word.consume_front("=");
      if (Word.consume_front("@")) {
        MI->addMemOperand(MF, memory(Word));
      } else if (Word.starts_with("$")) {
        MI->addOperand(MF, MachineOperand::CreateReg(find(Registers, Word), IsDef, /*isImp=*/false,
                                                     /*isKill=*/false, IsDead));
      } else {
        MachineOperand Op = MachineOperand::CreateReg(Leftover & 0x1000, false);
        Op.ChangeToImmediate(std::stoll(Word.str()));
        MI->addOperand(MF, Op);
      }
    }
#ifdef NDEBUG // With assertions, LLVM aborts where it would read one.
    for (MachineOperand &Op : MI->operands())
      if (Op.isReg())
        Op.setImm(Leftover);
#endif
    return MI;
  }
};

SmallVector<StringRef> split(StringRef Line, char Separator) {
  SmallVector<StringRef> Words;
  Line.split(Words, Separator);
  return Words;
}

// Prints every latency, or every scheduling class, that an instruction can have: more than one
// if leftovers decide.
void answerInstrs(Host &H, bool WantClass) {
  Builder Instrs(H);
  TargetSchedModel Model;
  Model.init(&H.subtarget());
  for (std::string Line; std::getline(std::cin, Line);) {
    std::set<unsigned> Answers;
    for (uint32_t Leftover : Leftovers) {
      MachineInstr *MI = Instrs.build(split(Line, ' '), Leftover);
      Answers.insert(WantClass
                         ? Model.resolveSchedClass(MI) - Model.getMCSchedModel()->SchedClassTable
                         : Model.computeInstrLatency(MI, /*UseDefaultDefLatency=*/false));
      H.MF->deleteMachineInstr(MI);
    }
    outs() << json::Value(Array(Answers)) << '\n';
  }
}

// Reads `triple|cpu|features|tune-cpu`; prints the features, and the CPUs of the same model.
void answerSubtargets() {
  for (std::string Line; std::getline(std::cin, Line);) {
    auto Words = split(Line, '|');
    Host H(Words[0], Words[1], Words[2], Words[3]);
    Array Features, CPUs;
    for (const SubtargetFeatureKV &F : H.subtarget().getEnabledProcessorFeatures())
      Features.push_back(F.Key);
    for (const SubtargetSubTypeKV &CPU : H.subtarget().getAllProcessorDescriptions())
      if (CPU.SchedModel == &H.subtarget().getSchedModel())
        CPUs.push_back(CPU.Key);
    outs() << json::Value(Array{std::move(Features), std::move(CPUs)}) << '\n';
  }
}

} // namespace

// oracle subtarget  |  oracle (latency|class) TRIPLE CPU FEATURES
int main(int Argc, char **Argv) {
  registerTargets();
  StringRef Mode = Argc > 1 ? Argv[1] : "";
  if (Mode == "subtarget") {
    answerSubtargets();
  } else if (Argc == 5 && (Mode == "latency" || Mode == "class")) {
    Host H(Argv[2], Argv[3], Argv[4]);
    answerInstrs(H, Mode == "class");
  } else {
    fail("expected 'subtarget', or a question, triple, CPU and features");
  }
}
