<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="3.0" modelName="probe" instantiationToken="{probe}">
  <CoSimulation modelIdentifier="probe"/>
  <UnitDefinitions>
    <Unit name="m"><BaseUnit m="1"/></Unit>
  </UnitDefinitions>
  <TypeDefinitions>
    <EnumerationType name="Gear"><Item name="low" value="1"/><Item name="mid" value="2"/><Item name="high" value="5"/></EnumerationType>
  </TypeDefinitions>
  <LogCategories><Category name="calls"/><Category name="logStatusError"/></LogCategories>
  <DefaultExperiment stopTime="1" stepSize="0.25"/>
  <ModelVariables>
    <Float64 name="u" valueReference="0" causality="input" unit="m" start="0" intermediateUpdate="true"/>
    <Float64 name="y" valueReference="1" causality="output" unit="m" intermediateUpdate="true"/>
    <Float64 name="x" valueReference="2" causality="output" nominal="2" intermediateUpdate="true"><Alias name="body.x[1,2]"/></Float64>
    <Float64 name="x0" valueReference="3" causality="parameter" variability="fixed" start="0"/>
    <Float64 name="gain" valueReference="4" causality="parameter" variability="tunable" start="1"/>
    <Float64 name="fail_at" valueReference="5" causality="parameter" variability="fixed" start="1e9"/>
    <Float64 name="failure" valueReference="6" causality="parameter" variability="fixed" start="3"/>
    <Float64 name="stop_at" valueReference="7" causality="parameter" variability="fixed" start="1e9"/>
    <Float64 name="limit" valueReference="8" causality="parameter" variability="fixed" start="1e9"/>
    <Float64 name="period" valueReference="9" causality="parameter" variability="fixed" start="0"/>
    <Float64 name="strict" valueReference="10" causality="parameter" variability="fixed" start="0"/>
    <Float64 name="now" valueReference="11" causality="local"/>
    <Float64 name="last_step" valueReference="12" causality="local" variability="discrete"/>
    <Float64 name="steps" valueReference="13" causality="local" variability="discrete"/>
    <Float64 name="events" valueReference="14" causality="local" variability="discrete"/>
    <Float64 name="shared" valueReference="15" causality="local" variability="discrete"/>
    <String name="word" valueReference="50" causality="calculatedParameter"/>
    <UInt64 name="length" valueReference="51" causality="structuralParameter" start="2"/>
    <Float64 name="vector" valueReference="52" causality="input" variability="discrete" start="0"><Dimension valueReference="51"/></Float64>
    <Float64 name="doubled" valueReference="53" causality="output" variability="discrete"><Dimension valueReference="51"/></Float64>
    <Int16 name="pair" valueReference="54" causality="input" start="0 0"><Dimension start="2"/></Int16>
    <Int16 name="swapped" valueReference="55" causality="output"><Dimension start="2"/></Int16>
    <String name="text" valueReference="100" causality="input"><Start value=""/></String>
    <String name="text_echo" valueReference="101" causality="output"/>
    <Boolean name="flag" valueReference="102" causality="input" start="false"/>
    <Boolean name="flag_echo" valueReference="103" causality="output"/>
    <Int32 name="i32" valueReference="104" causality="input" start="0"/>
    <Int32 name="i32_echo" valueReference="105" causality="output"/>
    <Float32 name="f32" valueReference="106" causality="input" variability="discrete" start="0"/>
    <Float32 name="f32_echo" valueReference="107" causality="output" variability="discrete"/>
    <Int8 name="i8" valueReference="108" causality="input" start="0"/>
    <Int8 name="i8_echo" valueReference="109" causality="output"/>
    <UInt8 name="u8" valueReference="110" causality="input" start="0"/>
    <UInt8 name="u8_echo" valueReference="111" causality="output"/>
    <UInt16 name="u16" valueReference="112" causality="input" start="0"/>
    <UInt16 name="u16_echo" valueReference="113" causality="output"/>
    <UInt32 name="u32" valueReference="114" causality="input" start="0"/>
    <UInt32 name="u32_echo" valueReference="115" causality="output"/>
    <Int64 name="i64" valueReference="116" causality="input" start="0"/>
    <Int64 name="i64_echo" valueReference="117" causality="output"/>
    <UInt64 name="u64" valueReference="118" causality="input" start="0"/>
    <UInt64 name="u64_echo" valueReference="119" causality="output"/>
    <Binary name="bytes" valueReference="120" causality="input"><Start value=""/></Binary>
    <Binary name="bytes_echo" valueReference="121" causality="output"/>
  </ModelVariables>
  <ModelStructure>
    <Output valueReference="1" dependencies="0"/>
    <Output valueReference="2" dependencies=""/>
    <Output valueReference="53" dependencies="52"/>
    <Output valueReference="55" dependencies="54"/>
    <Output valueReference="101" dependencies="100"/>
    <Output valueReference="103" dependencies="102"/>
    <Output valueReference="105" dependencies="104"/>
    <Output valueReference="107" dependencies="106"/>
    <Output valueReference="109" dependencies="108"/>
    <Output valueReference="111" dependencies="110"/>
    <Output valueReference="113" dependencies="112"/>
    <Output valueReference="115" dependencies="114"/>
    <Output valueReference="117" dependencies="116"/>
    <Output valueReference="119" dependencies="118"/>
    <Output valueReference="121" dependencies="120"/>
  </ModelStructure>
</fmiModelDescription>
