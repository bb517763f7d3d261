// Sets up libLLVM far enough to ask a back end questions. Shared with the tests' oracle.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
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

inline std::unique_ptr<TargetMachine> makeMachine(StringRef Name, StringRef CPU,
                                                  StringRef Features) {
  Triple TT(Triple::normalize(Name));
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(TT, Error);
  if (!T)
    reportFatalUsageError(Twine(Error));
  return std::unique_ptr<TargetMachine>(
      T->createTargetMachine(TT, CPU, Features, TargetOptions(), std::nullopt));
}

// An empty function: the code generator's view of a subtarget exists only for a function.
struct Host {
  LLVMContext Context;
  Module M{"host", Context};
  std::unique_ptr<TargetMachine> TM;
  MachineModuleInfo MMI;
  MachineFunction *MF;

  Host(StringRef Name, StringRef CPU, StringRef Features, StringRef TuneCPU = "")
      : TM(makeMachine(Name, CPU, Features)), MMI(TM.get()) {
    M.setTargetTriple(TM->getTargetTriple());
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
