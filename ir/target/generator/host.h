// Sets up libLLVM 19 or later far enough to ask a back end questions. Shared with the tests' oracle.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using json::Array;
using json::Object;

inline void registerTargets() {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
}

[[noreturn]] inline void fail(const Twine &Message) {
  errs() << "error: " << Message << '\n';
  exit(1);
}

#if LLVM_VERSION_MAJOR >= 21
inline const Triple &asArgument(const Triple &TT) { return TT; }
#else
inline const std::string &asArgument(const Triple &TT) { return TT.str(); }
#endif

#if LLVM_VERSION_MAJOR >= 20
using Machine = TargetMachine;
#else
using Machine = LLVMTargetMachine;
#endif

inline std::unique_ptr<Machine> makeMachine(StringRef Name, StringRef CPU, StringRef Features) {
  Triple TT(Triple::normalize(Name));
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(asArgument(TT), Error);
  if (!T)
    fail(Error);
  auto *TM = T->createTargetMachine(asArgument(TT), CPU, Features, TargetOptions(), std::nullopt);
  if (!TM)
    fail("there is no code generator for " + Name);
  return std::unique_ptr<Machine>(static_cast<Machine *>(TM));
}

// An empty function: the code generator's view of a subtarget exists only for a function.
struct Host {
  LLVMContext Context;
  Module M{"host", Context};
  std::unique_ptr<Machine> TM;
  MachineModuleInfo MMI;
  MachineFunction *MF;

  Host(StringRef Name, StringRef CPU, StringRef Features, StringRef TuneCPU = "")
      : TM(makeMachine(Name, CPU, Features)), MMI(TM.get()) {
    M.setTargetTriple(asArgument(TM->getTargetTriple()));
    M.setDataLayout(TM->createDataLayout());
    Function *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                                   GlobalValue::ExternalLinkage, "f", M);
    if (!TuneCPU.empty())
      F->addFnAttr("tune-cpu", TuneCPU);
    MF = &MMI.getOrCreateMachineFunction(*F);
    MF->push_back(MF->CreateMachineBasicBlock());
  }

  const TargetSubtargetInfo &subtarget() const { return MF->getSubtarget(); }
  const TargetInstrInfo &instrs() const { return *subtarget().getInstrInfo(); }
  const TargetRegisterInfo &registers() const { return *subtarget().getRegisterInfo(); }
};
