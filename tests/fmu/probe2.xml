<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="probe" guid="{probe}">
  <CoSimulation modelIdentifier="probe"/>
  <UnitDefinitions>
    <Unit name="m"><BaseUnit m="1"/></Unit>
  </UnitDefinitions>
  <TypeDefinitions>
    <SimpleType name="Gear"><Enumeration><Item name="low" value="1"/><Item name="mid" value="2"/><Item name="high" value="5"/></Enumeration></SimpleType>
  </TypeDefinitions>
  <LogCategories><Category name="calls"/><Category name="logStatusError"/></LogCategories>
  <DefaultExperiment stopTime="1" stepSize="0.25"/>
  <ModelVariables>
    <ScalarVariable name="u" valueReference="0" causality="input"><Real unit="m" start="0"/></ScalarVariable>
    <ScalarVariable name="y" valueReference="1" causality="output"><Real unit="m"/></ScalarVariable>
    <ScalarVariable name="x" valueReference="2" causality="output"><Real nominal="2"/></ScalarVariable>
    <ScalarVariable name="x0" valueReference="3" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="gain" valueReference="4" causality="parameter" variability="tunable"><Real start="1"/></ScalarVariable>
    <ScalarVariable name="fail_at" valueReference="5" causality="parameter" variability="fixed"><Real start="1e9"/></ScalarVariable>
    <ScalarVariable name="failure" valueReference="6" causality="parameter" variability="fixed"><Real start="3"/></ScalarVariable>
    <ScalarVariable name="stop_at" valueReference="7" causality="parameter" variability="fixed"><Real start="1e9"/></ScalarVariable>
    <ScalarVariable name="limit" valueReference="8" causality="parameter" variability="fixed"><Real start="1e9"/></ScalarVariable>
    <ScalarVariable name="period" valueReference="9" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="strict" valueReference="10" causality="parameter" variability="fixed"><Real start="0"/></ScalarVariable>
    <ScalarVariable name="now" valueReference="11" causality="local"><Real/></ScalarVariable>
    <ScalarVariable name="last_step" valueReference="12" causality="local" variability="discrete"><Real/></ScalarVariable>
    <ScalarVariable name="steps" valueReference="13" causality="local" variability="discrete"><Real/></ScalarVariable>
    <ScalarVariable name="events" valueReference="14" causality="local" variability="discrete"><Real/></ScalarVariable>
    <ScalarVariable name="shared" valueReference="15" causality="local" variability="discrete"><Real/></ScalarVariable>
    <ScalarVariable name="word" valueReference="50" causality="calculatedParameter" variability="fixed"><String/></ScalarVariable>
    <ScalarVariable name="text" valueReference="100" causality="input" variability="discrete"><String start=""/></ScalarVariable>
    <ScalarVariable name="text_echo" valueReference="101" causality="output" variability="discrete"><String/></ScalarVariable>
    <ScalarVariable name="flag" valueReference="102" causality="input" variability="discrete"><Boolean start="false"/></ScalarVariable>
    <ScalarVariable name="flag_echo" valueReference="103" causality="output" variability="discrete"><Boolean/></ScalarVariable>
    <ScalarVariable name="i32" valueReference="104" causality="input" variability="discrete"><Integer start="0"/></ScalarVariable>
    <ScalarVariable name="i32_echo" valueReference="105" causality="output" variability="discrete"><Integer/></ScalarVariable>
    <ScalarVariable name="gear_echo" valueReference="105" causality="output" variability="discrete"><Enumeration declaredType="Gear"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs>
      <Unknown index="2" dependencies="1"/>
      <Unknown index="3" dependencies=""/>
      <Unknown index="19" dependencies="18"/>
      <Unknown index="21" dependencies="20"/>
      <Unknown index="23" dependencies="22"/>
      <Unknown index="24" dependencies="22"/>
    </Outputs>
  </ModelStructure>
</fmiModelDescription>
