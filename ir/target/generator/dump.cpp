// Prints LLVM's target descriptions as JSON, one table a line, for `describe.py` to store.
// The modules of ir/target that load a table say what its fields mean.
#include "host.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/CodeGen/RegisterBank.h"
#include "llvm/CodeGen/RegisterBankInfo.h"
#include "llvm/MC/MCInstrItineraries.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/ARMTargetParser.h"

#include <map>
#include <set>

namespace {

// Stores each distinct value once; rows refer to it by position.
struct Pool {
  Array Values;
  std::map<std::string, size_t> Positions;

  size_t add(json::Value Value) {
    auto [It, New] = Positions.emplace(formatv("{0}", Value).str(), Values.size());
    if (New)
      Values.push_back(std::move(Value));
    return It->second;
  }
};

void emit(StringRef Name, json::Value Table) { outs() << Name << ' ' << Table << '\n'; }

// The back end's folder in LLVM's source. R600 shares AMDGPU's, but none of its tables.
std::string backendName(const Target &T) {
  if (StringRef(T.getName()) == "r600")
    return "R600";
  return StringSwitch<std::string>(T.getBackendName())
      .Case("PPC", "PowerPC")
      .Case("XTENSA", "Xtensa")
      .Default(T.getBackendName());
}

std::string regName(const TargetRegisterInfo &TRI, unsigned Reg) {
  return Reg ? "$" + StringRef(TRI.getName(Reg)).lower() : "$noreg";
}

template <typename Regs> Array regNames(const TargetRegisterInfo &TRI, const Regs &List) {
  Array Names;
  for (auto Reg : List)
    Names.push_back(regName(TRI, Reg));
  return Names;
}

// Differences repeat from one register to the next, where the numbers themselves never do.
template <typename Regs> Array deltas(int64_t Last, const Regs &List) {
  Array Steps;
  for (unsigned Reg : List) {
    Steps.push_back(Reg - Last);
    Last = Reg;
  }
  return Steps;
}

json::Value className(const TargetRegisterInfo &TRI, int Id) {
  if (Id < 0)
    return nullptr;
  return StringRef(TRI.getRegClassName(TRI.getRegClass(Id))).lower();
}

// The class of an operand that has none of its own, as the base of an x86 address, or else -1.
int modeClass(const Host &H, const MCOperandInfo &Op) {
#if LLVM_VERSION_MAJOR >= 22
  return Op.isLookupRegClassByHwMode() ? H.instrs().getOpRegClassID(Op) : -1;
#else
  return Op.isLookupPtrRegClass() ? H.registers().getPointerRegClass(*H.MF, Op.RegClass)->getID() : -1;
#endif
}

Object instrTable(const Host &H) {
  const TargetInstrInfo &TII = H.instrs();
  const TargetRegisterInfo &TRI = H.registers();
  Pool Operands, Signatures, Traits;
  Array Names, SignatureOf, TraitsOf, SchedClassOf;
  for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &D = TII.get(Opcode);
    Array Ops;
    for (auto [I, Op] : enumerate(D.operands())) {
      int Tied = D.getOperandConstraint(I, MCOI::TIED_TO);
      int ByMode = modeClass(H, Op);
      Ops.push_back(Operands.add(Array{
          Op.OperandType, className(TRI, ByMode >= 0 ? -1 : Op.RegClass), Op.isPredicate(),
          Op.isOptionalDef(), Tied < 0 ? json::Value(nullptr) : json::Value(Tied),
          D.getOperandConstraint(I, MCOI::EARLY_CLOBBER) >= 0,
          className(TRI, ByMode)}));
    }
    Names.push_back(TII.getName(Opcode));
    SignatureOf.push_back(Signatures.add(Array{D.getNumDefs(), std::move(Ops),
                                               regNames(TRI, D.implicit_uses()),
                                               regNames(TRI, D.implicit_defs())}));
    TraitsOf.push_back(Traits.add(Array{D.Flags, D.TSFlags, D.getSize()}));
    SchedClassOf.push_back(D.getSchedClass());
  }
  auto NamesOf = [](auto Pairs) {
    Object Values;
    for (auto [Value, Name] : Pairs)
      Values[Name] = unsigned(Value);
    return Values;
  };
  return Object{
      {"names", std::move(Names)},
      {"signature_of", std::move(SignatureOf)},
      {"traits_of", std::move(TraitsOf)},
      {"sched_class_of", std::move(SchedClassOf)},
      {"operands", std::move(Operands.Values)},
      {"signatures", std::move(Signatures.Values)},
      {"traits", std::move(Traits.Values)},
      {"direct_flags", NamesOf(TII.getSerializableDirectMachineOperandTargetFlags())},
      {"bitmask_flags", NamesOf(TII.getSerializableBitmaskMachineOperandTargetFlags())}};
}

template <typename Test> Array registersWhere(const TargetRegisterInfo &TRI, Test Holds) {
  std::vector<unsigned> Regs;
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg)
    if (Holds(Reg))
      Regs.push_back(Reg);
  return deltas(0, Regs);
}

// The loader derives aliases from units, in numeric order. Hold LLVM to that.
void checkAliases(const TargetRegisterInfo &TRI) {
  for (unsigned Reg = 1; Reg < TRI.getNumRegs(); ++Reg) {
    std::vector<unsigned> Theirs, Ours;
    for (MCRegAliasIterator It(Reg, &TRI, false); It.isValid(); ++It)
      Theirs.push_back((*It).id());
    for (unsigned Other = 1; Other < TRI.getNumRegs(); ++Other)
      if (Other != Reg && TRI.regsOverlap(Reg, Other))
        Ours.push_back(Other);
    if (Theirs != Ours)
      fail(Twine("aliases do not follow from units: ") + TRI.getName(Reg));
  }
}

Array classTable(const TargetRegisterInfo &TRI) {
  Array Classes;
  for (const TargetRegisterClass *RC : TRI.regclasses()) {
    std::vector<unsigned> Subclasses;
    for (const TargetRegisterClass *Other : TRI.regclasses())
      if (RC->hasSubClassEq(Other))
        Subclasses.push_back(Other->getID());
    Classes.push_back(Array{className(TRI, RC->getID()), deltas(0, *RC), deltas(0, Subclasses),
                            TRI.getRegSizeInBits(*RC).getKnownMinValue(), RC->isAllocatable()});
  }
  return Classes;
}

Object registerTable(const Host &H) {
  const TargetRegisterInfo &TRI = H.registers();
  checkAliases(TRI);
  Pool Lists;
  Array Names, Subs, SubIndices, Supers, FirstUnits, Units, Indices, Banks;
  int64_t LastUnit = 0;
  for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg) {
    std::vector<unsigned> Sub, Index, Super, Unit;
    if (Reg) {
      for (MCSubRegIndexIterator It(Reg, &TRI); It.isValid(); ++It) {
        Sub.push_back(It.getSubReg().id());
        Index.push_back(It.getSubRegIndex());
      }
      append_range(Super, TRI.superregs(Reg));
      for (MCRegUnit U : TRI.regunits(Reg))
        Unit.push_back(static_cast<unsigned>(U));
    }
    int64_t First = Unit.empty() ? LastUnit : Unit.front();
    Names.push_back(regName(TRI, Reg));
    Subs.push_back(Lists.add(deltas(Reg, Sub)));
    SubIndices.push_back(Lists.add(deltas(0, Index)));
    Supers.push_back(Lists.add(deltas(Reg, Super)));
    FirstUnits.push_back(First - std::exchange(LastUnit, First));
    Units.push_back(Lists.add(deltas(First, Unit)));
  }
  for (unsigned I = 1; I < TRI.getNumSubRegIndices(); ++I)
    Indices.push_back(
        Array{TRI.getSubRegIndexName(I), TRI.getSubRegIndexLaneMask(I).getAsInteger()});
  Object Masks;
  for (auto [Name, Mask] : zip(TRI.getRegMaskNames(), TRI.getRegMasks()))
    Masks[StringRef(Name).lower()] = registersWhere(
        TRI, [Mask = Mask](unsigned Reg) { return Mask[Reg / 32] >> Reg % 32 & 1; });
  if (const RegisterBankInfo *RBI = H.subtarget().getRegBankInfo())
    for (unsigned I = 0; I < RBI->getNumRegBanks(); ++I)
      Banks.push_back(StringRef(RBI->getRegBank(I).getName()).lower());
  BitVector Reserved = TRI.getReservedRegs(*H.MF);
  return Object{
      {"names", std::move(Names)},
      {"lists", std::move(Lists.Values)},
      {"subs", std::move(Subs)},
      {"sub_indices", std::move(SubIndices)},
      {"supers", std::move(Supers)},
      {"first_units", std::move(FirstUnits)},
      {"units", std::move(Units)},
      {"indices", std::move(Indices)},
      {"masks", std::move(Masks)},
      {"classes", classTable(TRI)},
      {"banks", std::move(Banks)},
      {"constant", registersWhere(TRI, [&](unsigned Reg) { return TRI.isConstantPhysReg(Reg); })},
      {"reserved", registersWhere(TRI, [&](unsigned Reg) { return Reserved.test(Reg); })}};
}

Array itinerary(const InstrItineraryData &Data, unsigned Class) {
  const InstrItinerary &It = Data.Itineraries[Class];
  Array Cycles, Forwardings;
  for (unsigned I = It.FirstOperandCycle; I < It.LastOperandCycle; ++I) {
    Cycles.push_back(int(Data.OperandCycles[I]));
    Forwardings.push_back(Data.Forwardings[I]);
  }
  return Array{Data.getStageLatency(Class), It.NumMicroOps, std::move(Cycles),
               std::move(Forwardings)};
}

Array schedClass(const MCSubtargetInfo &STI, const MCSchedClassDesc &SC) {
  Array Writes, Reads, Resources;
  bool Concrete = SC.isValid() && !SC.isVariant();
  for (unsigned I = 0; I < SC.NumWriteLatencyEntries; ++I) {
    const MCWriteLatencyEntry *W = STI.getWriteLatencyEntry(&SC, I);
    Writes.push_back(Array{W->Cycles, W->WriteResourceID});
  }
  for (const MCReadAdvanceEntry &R : STI.getReadAdvanceEntries(SC))
    Reads.push_back(Array{R.UseIdx, R.WriteResourceID, R.Cycles});
  for (auto *P = STI.getWriteProcResBegin(&SC); P != STI.getWriteProcResEnd(&SC); ++P)
    Resources.push_back(Array{P->ProcResourceIdx, P->ReleaseAtCycle, P->AcquireAtCycle});
  return Array{SC.isValid(),      SC.isVariant(),   Concrete ? int(SC.NumMicroOps) : 0,
               std::move(Writes), std::move(Reads), std::move(Resources)};
}

Object schedTable(const Host &H, const SubtargetSubTypeKV &CPU) {
  const MCSubtargetInfo &STI = H.subtarget();
  const MCSchedModel &Model = *CPU.SchedModel;
  Pool Itineraries, Classes;
  Array ItineraryOf, ClassOf, Resources;
  InstrItineraryData Data = STI.getInstrItineraryForCPU(CPU.Key);
  for (unsigned I = 0; !Data.isEmpty() && !Data.isEndMarker(I); ++I)
    ItineraryOf.push_back(Itineraries.add(itinerary(Data, I)));
  for (unsigned I = 0; Model.hasInstrSchedModel() && I < Model.NumSchedClasses; ++I)
    ClassOf.push_back(Classes.add(schedClass(STI, *Model.getSchedClassDesc(I))));
  for (const MCProcResourceDesc &R :
       ArrayRef(Model.ProcResourceTable, Model.NumProcResourceKinds))
    Resources.push_back(Array{R.Name, R.NumUnits, R.SuperIdx, R.BufferSize});
  return Object{{"itineraries", std::move(Itineraries.Values)},
                {"itinerary_of", std::move(ItineraryOf)},
                {"classes", std::move(Classes.Values)},
                {"class_of", std::move(ClassOf)},
                {"resources", std::move(Resources)}};
}

// Emits the processor table and, on request, a table for each scheduling model.
void emitProcessors(const Host &H, StringRef Backend, bool WithSched) {
  const MCSubtargetInfo &STI = H.subtarget();
  auto NamesOf = [&](const FeatureBitArray &Bits) {
    Array Names;
    for (const SubtargetFeatureKV &F : STI.getAllProcessorFeatures())
      if (Bits.getAsBitset().test(F.Value))
        Names.push_back(F.Key);
    return Names;
  };
  Object Features, CPUs;
  for (const SubtargetFeatureKV &F : STI.getAllProcessorFeatures())
    Features[F.Key] = NamesOf(F.Implies);
  Array Models;
  std::map<const MCSchedModel *, size_t> Positions;
  auto AddModel = [&](const MCSchedModel *M) {
    auto [It, New] = Positions.emplace(M, Models.size());
    if (New)
      Models.push_back(Array{M->IssueWidth, M->MispredictPenalty, M->LoadLatency, M->HighLatency,
                             int(M->MicroOpBufferSize)});
    return std::pair(It->second, New);
  };
  AddModel(&MCSchedModel::Default);
  for (const SubtargetSubTypeKV &CPU : STI.getAllProcessorDescriptions()) {
    auto [Position, New] = AddModel(CPU.SchedModel);
    if (New && WithSched)
      emit(formatv("{0}.sched.{1}", Backend, Position).str(), schedTable(H, CPU));
    CPUs[CPU.Key] = Array{NamesOf(CPU.Implies), NamesOf(CPU.TuneImplies), Position};
  }
  emit((Backend + ".cpus").str(), Object{{"features", std::move(Features)},
                                         {"cpus", std::move(CPUs)},
                                         {"models", std::move(Models)},
                                         {"has_sched", WithSched}});
}

#define FLAG(Name) {#Name, int(MCID::Name)}
Object flagBits() {
  return Object{
      FLAG(PreISelOpcode), FLAG(Variadic), FLAG(HasOptionalDef), FLAG(Pseudo), FLAG(Meta),
      FLAG(Return), FLAG(EHScopeReturn), FLAG(Call), FLAG(Barrier), FLAG(Terminator),
      FLAG(Branch), FLAG(IndirectBranch), FLAG(Compare), FLAG(MoveImm), FLAG(MoveReg),
      FLAG(Bitcast), FLAG(Select), FLAG(DelaySlot), FLAG(FoldableAsLoad), FLAG(MayLoad),
      FLAG(MayStore), FLAG(MayRaiseFPException), FLAG(Predicable), FLAG(NotDuplicable),
      FLAG(UnmodeledSideEffects), FLAG(Commutable), FLAG(ConvertibleTo3Addr),
      FLAG(UsesCustomInserter), FLAG(HasPostISelHook), FLAG(Rematerializable),
      FLAG(CheapAsAMove), FLAG(ExtraSrcRegAllocReq), FLAG(ExtraDefRegAllocReq),
      FLAG(RegSequence), FLAG(ExtractSubreg), FLAG(InsertSubreg), FLAG(Convergent), FLAG(Add),
      FLAG(Trap), FLAG(VariadicOpsAreDefs), FLAG(Authenticated)};
}

// LLVM cannot list the spellings it accepts, so it is asked about each of the candidates.
Object indexTable(ArrayRef<char *> Candidates) {
  std::set<std::string> Spellings(Candidates.begin(), Candidates.end());
  Object Arches, Marches;
  for (const Target &T : TargetRegistry::targets()) {
    StringRef Arch = Triple::getArchTypeName(Triple::getArchTypeForLLVMName(T.getName()));
    Marches[T.getName()] = Arch;
    Spellings.insert({T.getName(), Arch.str()});
  }
  for (const std::string &Spelling : Spellings) {
    Triple TT(Spelling + "--");
    std::string Error;
    const Target *T = TargetRegistry::lookupTarget(asArgument(TT), Error);
    if (!T || TT.getArchName() != Spelling)
      continue;
    ARM::ArchKind Kind = ARM::parseArch(Spelling);
    bool Versioned = (TT.isARM() || TT.isThumb()) && Kind != ARM::ArchKind::INVALID;
    Arches[Spelling] = Array{Triple::getArchTypeName(TT.getArch()), backendName(*T),
                             TT.getArchPointerBitWidth(), Versioned ? ARM::getArchName(Kind) : ""};
  }
  return Object{{"llvm", LLVM_VERSION_STRING},
                {"flags", flagBits()},
                {"arches", std::move(Arches)},
                {"marches", std::move(Marches)}};
}

} // namespace

// dump index SPELLING...  |  dump (plain|sched) TRIPLE CPU FEATURES
int main(int Argc, char **Argv) {
  registerTargets();
  StringRef Mode = Argc > 1 ? Argv[1] : "";
  if (Mode == "index") {
    emit("index", indexTable(ArrayRef(Argv + 2, Argv + Argc)));
    return 0;
  }
  if (Argc != 5)
    fail("expected a mode, a triple, a CPU and features");
  Host H(Argv[2], Argv[3], Argv[4]);
  std::string Backend = backendName(H.TM->getTarget());
  emit(Backend + ".instrs", instrTable(H));
  emit(Backend + ".registers", registerTable(H));
  emitProcessors(H, Backend, Mode == "sched");
}
